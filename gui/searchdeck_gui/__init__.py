"""The window and the tray icon."""

import builtins
import gc


def start_gui(*, in_tray: bool) -> None:
    try:
        _start_gui(in_tray=in_tray)
    except Exception as error:
        from searchdeck_gui.startup.error_dialog import show_startup_error

        show_startup_error(error)
        raise


def _start_gui(*, in_tray: bool) -> None:
    from searchdeck_gui.startup.system_libraries import check_qt_requirements

    # Before Qt is imported: it aborts the process over a missing library or display.
    check_qt_requirements()
    # Startup creates little garbage. `run_app` enables the collector again.
    gc.disable()
    _import_qt()
    from searchdeck_gui.app import run_app

    run_app(in_tray=in_tray)


def _import_qt() -> None:
    """Import Qt and undo its import hook, which reads and keeps the source of every imported module
    to support `__feature__`.
    """
    plain_import = builtins.__import__
    import PySide6.QtWidgets  # noqa: F401

    builtins.__import__ = plain_import
