"""Locks the calling process in: Landlock for files, and seccomp for everything else."""

import ctypes
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from course_utils.paths import PACKAGE

_MOST_FILE_BYTES = 64 * 2**20
_SYSTEM_PATHS = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share /etc/ld.so.cache /etc/localtime
    /etc/mime.types /etc/os-release /etc/fonts /etc/ssl/certs /etc/ssl/openssl.cnf /dev/urandom
    /proc/stat /proc/meminfo /proc/cpuinfo /sys/devices/system/cpu
""".split()  # noqa: SIM905
# What Python, threads, asyncio and SQLite need. Nothing here reaches another process.
_ALLOWED_CALLS = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat readlink readlinkat ftruncate flock
    sendfile copy_file_range umask getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
    brk mmap munmap mremap mprotect madvise msync membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall pause alarm setitimer
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2
    sendto recvfrom sendmsg recvmsg getsockname getpeername getsockopt setsockopt shutdown
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit getrandom uname sysinfo
""".split()  # noqa: SIM905
# Landlock does not guard a file's mode or dates. These succeed and do nothing, so copying works.
_IGNORED_CALLS = ["chmod", "fchmod", "fchmodat", "fchown", "utimensat"]
_IGNORED_CALLS += ["fsync", "fdatasync"]  # A kernel's files end with it, so they need no disk.
_CLONE_THREAD = 0x10000


def obstacle() -> str | None:
    """Why this system cannot confine a process, if it cannot."""
    if sys.platform != "linux":
        return "that needs Linux"
    try:
        import landlock
        import pyseccomp  # noqa: F401

        ctypes.set_errno(0)  # The bindings take a stale errno for a failure.
        landlock.landlock_abi_version()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        return f"that needs Linux 5.13 or later with Landlock, and libseccomp ({error})"
    return None


def readable_paths(secrets: list[Path]) -> list[Path]:
    """Python, its libraries and the system's, leaving out the secrets wherever they lie."""
    hidden = [path.resolve() for path in secrets]
    roots = [*sys.path, str(PACKAGE), f"{sys.base_prefix}/lib", *_SYSTEM_PATHS]
    existing = {Path(root).resolve() for root in roots if root and os.path.exists(root)}
    return [path for root in existing for path in _without(root, hidden)]


def _without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a secret is left out by allowing all that is beside it."""
    if path in hidden or path.is_symlink():
        return
    if any(secret.is_relative_to(path) for secret in hidden):
        for child in path.iterdir():
            yield from _without(child, hidden)
    else:
        yield path


def confine(folder: Path, readable: list[Path], megabytes: int) -> None:
    """There is no way back. Call it while the process has one thread."""
    import resource

    for limit, most in [
        (resource.RLIMIT_AS, megabytes * 2**20),
        (resource.RLIMIT_FSIZE, _MOST_FILE_BYTES),
        (resource.RLIMIT_CORE, 0),
    ]:
        resource.setrlimit(limit, (most, most))
    _restrict_files(folder, readable)
    _restrict_calls()


def _restrict_files(folder: Path, readable: list[Path]) -> None:
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)
    rules = Ruleset()
    # Held open, or Linux may make this folder anew and the rule for it would lapse.
    os.open("/proc/self", os.O_PATH)
    for path in [*readable, Path("/proc/self")]:
        rules.allow(path, rules=FSAccess.READ_FILE | (FSAccess.READ_DIR if path.is_dir() else 0))
    # Importing lists a folder, also one that holds a secret. Listing shows only names.
    packages = {PACKAGE, PACKAGE.parent} & {path.parent for path in readable}
    rules.allow(*packages, rules=FSAccess.READ_DIR)
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    rules.allow(folder, rules=FSAccess.all() & ~(FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK))
    rules.apply()


def _restrict_calls() -> None:
    import fcntl
    import socket
    import termios

    from pyseccomp import ALLOW, EQ, ERRNO, LE, MASKED_EQ, Arg, SyscallFilter

    calls = SyscallFilter(ERRNO(errno.EPERM))
    for name in _ALLOWED_CALLS:
        calls.add_rule(ALLOW, name)
    for name in _IGNORED_CALLS:
        calls.add_rule(ERRNO(0), name)
    # Before Linux 6.2, Landlock does not guard emptying a file. So `truncate` is not allowed, and
    # O_TRUNC only in opening a file for writing, which Landlock does guard.
    for name, flags in [("open", 1), ("openat", 2)]:
        calls.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            calls.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    for name, condition in [
        ("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD)),  # threads, but no processes
        ("kill", Arg(0, EQ, os.getpid())),
        ("tgkill", Arg(0, EQ, os.getpid())),
        ("prlimit64", Arg(2, EQ, 0)),  # reading a limit
        ("socketpair", Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM)),  # asyncio wakes itself with one
        ("fcntl", Arg(1, LE, fcntl.F_SETLKW)),  # flags and locks, but no signals
        ("fcntl", Arg(1, EQ, fcntl.F_DUPFD_CLOEXEC)),
        ("ioctl", Arg(1, EQ, termios.FIONBIO)),
        ("ioctl", Arg(1, EQ, termios.FIOCLEX)),
    ]:
        calls.add_rule(ALLOW, name, condition)
    # seccomp cannot see clone3's flags. Told that there is no such call, libc uses clone.
    calls.add_rule(ERRNO(errno.ENOSYS), "clone3")
    calls.load()
