"""The file picker."""

from textual_fspicker import FileOpen


class FilePicker(FileOpen):
    """Starts in the box for a path, since over SSH typing one is usually quickest."""

    AUTO_FOCUS = "Input"
