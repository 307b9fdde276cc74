"""An sshd on 127.0.0.1 that lets the current user in with a new key."""

import contextlib
import os
import subprocess

from servers import free_ports, listens, running


@contextlib.contextmanager
def sshd(folder):
    """Gives the options with which ssh reaches it under any name."""
    (port,) = free_ports(1)
    for name in "host", "user", "stranger":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name],
                       check=True)
    (folder / "known").write_text("server " + (folder / "host.pub").read_text())
    (folder / "banner").write_text("Authorised use only.\n")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        PermitUserRC no
        Banner {folder}/banner
        ForceCommand echo Welcome; printf 'no newline'; eval "$SSH_ORIGINAL_COMMAND"
        """)
    (folder / "ssh_config").write_text(f"""
        HostName 127.0.0.1
        Port {port}
        HostKeyAlias server
        UserKnownHostsFile {folder}/known
        GlobalKnownHostsFile /dev/null
        IdentityAgent none
        RequestTTY force
        RemoteCommand tmux attach
        """)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with running(folder, "sshd", "-D", "-e", "-f", folder / "sshd_config",
                 ready=lambda: listens(port)):
        yield ["-F", str(folder / "ssh_config"), "-i", str(folder / "user")]
