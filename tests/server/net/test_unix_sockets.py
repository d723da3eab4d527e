import sys

from epigraph.shared.folders import home_socket, owner_note, spare_socket
from tests.support.daemons import wait_until

NO_SOCKETS_IN_THE_DATA_FOLDER = """
import errno, pathlib
from epigraph.apps.cli import main
chmod = pathlib.Path.chmod
def refuse(path, mode):
    if path.name == "daemon.sock":
        raise OSError(errno.EINVAL, "Invalid argument")
    chmod(path, mode)
pathlib.Path.chmod = refuse
main()
"""


def test_deleted_sockets_are_made_again(daemon):
    for path in (daemon.socket, home_socket(daemon.data)):
        path.unlink()
        wait_until(path.is_socket, "the socket")
        with daemon.connect_sync(endpoints=[f"unix://{path}"]) as client:
            assert client.graph("g").node_count() == 0
    daemon.stop()
    assert not daemon.socket.exists()


def test_a_data_folder_that_holds_no_socket_gets_a_link_to_one(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.command = [sys.executable, "-c", NO_SOCKETS_IN_THE_DATA_FOLDER]
    home = home_socket(daemon.data)
    daemon.start().restart(kill=True)
    wait_until(owner_note(home).exists, "the folder's own socket")
    with daemon.connect_sync(endpoints=None, persist_dir=daemon.data, autostart=True) as client:
        assert client.graph("g").add_node("a").changed
    assert home.resolve() == spare_socket(daemon.data)
    daemon.stop()
    assert not home.is_symlink()
    assert not spare_socket(daemon.data).exists()
