"""The inferlab engine: NumPy in, NumPy out, and no terminal."""
