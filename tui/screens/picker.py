"""The file picker."""

from pathlib import Path

from rich.text import Text
from textual_fspicker import FileOpen, Icons

Icons.set_picker(
    lambda location: Text("›" if Path(location).is_dir() else " ")
)  # many terminals lack the default emoji


class FilePicker(FileOpen):
    """Starts in the box for a path, since over SSH typing one is usually quickest."""

    def on_mount(self) -> None:
        self.query_one("CurrentDirectory")._render_markup = False  # the library offers no option for it
        self.call_after_refresh(self.query_one("Input").focus)
