"""Enforces one GUI process per Searchdeck home. A second launch activates the first."""

import time

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from searchdeck.api import Paths, delete_if_empty, ipc, translate_file_errors
from searchdeck_gui.startup.platform_integration import allow_foreground_activation

_CONNECT_ATTEMPTS = 40


class SingleInstance(QObject):
    """Holds the window lock and receives show and quit messages from other processes."""

    launched_again = Signal()
    quit_requested = Signal()

    def __init__(self, paths: Paths, parent: QObject) -> None:
        super().__init__(parent)
        with translate_file_errors(paths.locks):
            paths.locks.mkdir(parents=True, exist_ok=True)
        self._paths = paths
        self._lock = QLockFile(str(paths.window_lock))
        self._lock.setStaleLockTime(0)
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._handle_connection)

    def acquire_lock(self) -> bool:
        if not self._lock.tryLock(0):
            return self._lock.error() != QLockFile.LockError.LockFailedError
        address = ipc.get_ipc_address(self._paths)
        QLocalServer.removeServer(address)
        self._server.listen(address)
        return True

    def activate_existing_instance(self) -> None:
        allow_foreground_activation()
        for _attempt in range(_CONNECT_ATTEMPTS):
            if ipc.send_ipc_message(self._paths, ipc.SHOW):
                return
            # The existing instance may hold the lock but not be listening yet.
            time.sleep(0.05)

    def close(self) -> None:
        self._server.close()
        self._lock.unlock()
        if not self._paths.ledger.exists():
            # On Windows, the open lock file prevented Remove everything from deleting these
            # directories.
            delete_if_empty(self._paths.locks)
            delete_if_empty(self._paths.data)

    def _handle_connection(self) -> None:
        connection = self._server.nextPendingConnection()
        connection.readyRead.connect(lambda: self._read_message(connection))
        self._read_message(connection)

    def _read_message(self, connection: QLocalSocket) -> None:
        if message := connection.readAll().data():
            connection.deleteLater()
            is_quit = message == ipc.QUIT
            (self.quit_requested if is_quit else self.launched_again).emit()
