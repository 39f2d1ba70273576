"""The first code to run on another machine. It arrives as text on standard input.

It is followed by the keeper's files, which it installs under a name made from their content, so
that servers of different versions can share a machine. It uses nothing else of the keeper's, and
any Python 3 can read it far enough to say that it is too old.
"""

import os
import sys
import zlib


def main(verb: str, root: str, version: str, size: str) -> None:
    if sys.hexversion < 0x03090000:
        sys.exit("wakeful needs Python 3.9 or later, and this is " + sys.version.split()[0])
    root = os.path.abspath(os.path.expanduser(root))
    packed = sys.stdin.buffer.read(int(size))
    package = os.path.join(root, "keepers", version)
    try:
        if verb == "check":
            check(root)
        elif not os.path.isdir(package):
            os.makedirs(root, 0o700, exist_ok=True)
            install(package, zlib.decompress(packed).split(b"\0"))
    except OSError as error:
        sys.exit("wakeful cannot write to " + root + ": " + str(error.strerror))
    # A login script may have printed something before this.
    sys.stdout.buffer.write(b"\0wakeful\0" + os.fsencode(root) + b"\0")
    sys.stdout.buffer.flush()
    if verb != "check":
        sys.path.append(package)
        __import__("keeper.remote", fromlist=["main"]).main(verb, root)


def check(folder: str) -> None:
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK | os.X_OK):
        raise OSError(0, folder + " is not a folder that this user can change")


def install(package: str, parts: "list[bytes]") -> None:
    import shutil

    draft = package + "." + os.urandom(4).hex()
    try:
        os.makedirs(os.path.join(draft, "keeper"))
        for at in range(0, len(parts), 2):
            with open(os.path.join(draft, "keeper", parts[at].decode()), "wb") as file:
                file.write(parts[at + 1])
                file.flush()
                os.fsync(file.fileno())
        os.rename(draft, package)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        if not os.path.isdir(package):  # Otherwise another connection was quicker.
            raise


if __name__ == "__main__":
    main(*sys.argv[1:])
