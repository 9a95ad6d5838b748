"""The main window's frame: its header, its banners and its tabs."""
