/* Preloaded into every process of a trial. It works through files in the folder TORTURE_SHIM:
 *
 *   unsynced.NAME   what each sector of the store's file NAME held before each write since its
 *                   last sync. shim.py reads it.
 *   synced.KIND.INODE.TIME
 *                   a copy of any other file under TORTURE_DISK, or the entries of a folder
 *                   there, as of a sync. One that ends in .unknown could not be made.
 *   failing         while it exists no sync completes: the process that asks for one dies.
 *   short.PID       while it exists that process can start no process or thread. Each refusal adds
 *                   a byte. RLIMIT_NPROC would not do, as it spares root.
 *
 * TORTURE_FUSE is "PARENT SIGNAL N". A child of that parent gets the signal at its Nth *moment*: as
 * it takes a lock, writes to the store, syncs, sends or starts a process. A signal from outside
 * would often come too late for a call that lasts milliseconds, and on a busy machine nearly always.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define SECTOR 512
#define SECTORS_AT_ONCE 16

/* Its size divides a page's, so a kill can't leave part of one in the file. */
struct record {
    int64_t offset, file_size;
    char padding[SECTOR - 16], before[SECTOR];
};

static char folder[PATH_MAX / 2], store[PATH_MAX / 2], disk[PATH_MAX / 2];
static int fuse_owner, fuse_signal, fuse_left;

void torture_light_fuse(const char *setting) {
    int parent;
    if (sscanf(setting, "%d %d %d", &parent, &fuse_signal, &fuse_left) == 3 && parent == getppid())
        fuse_owner = getpid();
}

__attribute__((constructor)) static void read_settings(void) {
    snprintf(folder, sizeof folder, "%s", getenv("TORTURE_SHIM") ?: "");
    snprintf(store, sizeof store, "%s", getenv("RELIQ_DB") ?: "");
    snprintf(disk, sizeof disk, "%s", getenv("TORTURE_DISK") ?: "");
    torture_light_fuse(getenv("TORTURE_FUSE") ?: "");
}

static void moment(void) {
    static const char burnt[] = "(the fuse has burnt)\n";
    int error = errno;
    if (fuse_owner && fuse_owner == getpid() && !__atomic_sub_fetch(&fuse_left, 1, __ATOMIC_RELAXED))
        if (write(STDERR_FILENO, burnt, sizeof burnt - 1) > 0) kill(fuse_owner, fuse_signal);
    errno = error;
}

int flock(int descriptor, int operation) {
    moment();
    return REAL(flock)(descriptor, operation);
}

ssize_t send(int descriptor, const void *data, size_t count, int flags) {
    moment();
    ssize_t result = REAL(send)(descriptor, data, count, flags);
    moment();
    return result;
}

static int path_of(int descriptor, char *path) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = 0;
    return length > 0;
}

static int log_of_path(const char *path, char *log) {
    size_t length = strlen(store);
    if (!*folder || *store != '/' || strncmp(path, store, length)) return 0;
    const char *suffix = path + length;
    if (*suffix && strcmp(suffix, "-wal") && strcmp(suffix, "-journal")) return 0;
    snprintf(log, PATH_MAX, "%s/unsynced.%s", folder, strrchr(path, '/') + 1);
    return 1;
}

/* A write that can't be logged, for want of a descriptor, counts as having reached the disk. */
static void log_write(const char *log, int descriptor, size_t count, off64_t offset) {
    struct stat status;
    if (fstat(descriptor, &status)) return;
    int out = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (out < 0) return;
    for (off64_t at = offset - offset % SECTOR, end = offset + count; at < end;) {
        struct record records[SECTORS_AT_ONCE] = {0};
        char before[SECTORS_AT_ONCE][SECTOR] = {0};
        int used = 0;
        if (pread(descriptor, before, sizeof before, at) < 0) break;
        for (; used < SECTORS_AT_ONCE && at < end; used++, at += SECTOR) {
            records[used].offset = at;
            records[used].file_size = status.st_size;
            memcpy(records[used].before, before[used], SECTOR);
        }
        if (write(out, records, used * sizeof *records) < 0) break;
    }
    close(out);
}

ssize_t pwrite64(int descriptor, const void *data, size_t count, off64_t offset) {
    char path[PATH_MAX], log[PATH_MAX];
    if (path_of(descriptor, path) && log_of_path(path, log)) {
        moment();
        log_write(log, descriptor, count, offset);
    }
    return REAL(pwrite64)(descriptor, data, count, offset);
}

static int copy_entries(int in, int out) {
    char entries[4096] __attribute__((aligned(8)));
    ssize_t size;
    while ((size = getdents64(in, entries, sizeof entries)) > 0)
        for (struct dirent64 *entry = (void *)entries; (char *)entry < entries + size;
             entry = (void *)entry + entry->d_reclen)
            if (dprintf(out, "%ju %s\n", (uintmax_t)entry->d_ino, entry->d_name) < 0) return -1;
    return size;
}

static int copy_bytes(int in, int out) {
    char data[4096];
    ssize_t size;
    while ((size = read(in, data, sizeof data)) > 0)
        if (write(out, data, size) != size) return -1;
    return size;
}

/* Its name has the time at which it began, so of two that race, the later has all of the other's. */
static void copy_as_synced(int descriptor) {
    char source[32], name[PATH_MAX - 16], draft[PATH_MAX];
    struct stat status;
    struct timespec now;
    if (fstat(descriptor, &status) || clock_gettime(CLOCK_MONOTONIC, &now)) return;
    snprintf(source, sizeof source, "/proc/self/fd/%d", descriptor);
    snprintf(name, sizeof name, "%s/synced.%s.%ju.%jd", folder,
             S_ISDIR(status.st_mode) ? "folder" : "file", (uintmax_t)status.st_ino,
             (intmax_t)now.tv_sec * 1000000000 + now.tv_nsec);
    snprintf(draft, sizeof draft, "%s.draft", name);
    int in = open(source, O_RDONLY | O_CLOEXEC);
    int out = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int (*copy)(int, int) = S_ISDIR(status.st_mode) ? copy_entries : copy_bytes;
    if (in < 0 || out < 0 || copy(in, out) || rename(draft, name)) {
        snprintf(draft, sizeof draft, "%s.unknown", name);
        mknod(draft, S_IFREG | 0600, 0);
    }
    if (in >= 0) close(in);
    if (out >= 0) close(out);
}

static int sync_with(int (*real)(int), int descriptor) {
    char path[PATH_MAX], log[PATH_MAX], failing[PATH_MAX];
    if (!*disk || !path_of(descriptor, path) || strncmp(path, disk, strlen(disk)))
        return real(descriptor);
    moment();
    snprintf(failing, sizeof failing, "%s/failing", folder);
    if (!access(failing, F_OK)) raise(SIGKILL);
    int result = real(descriptor);
    if (result) return result;
    if (log_of_path(path, log)) REAL(unlink)(log);
    else copy_as_synced(descriptor);
    moment();
    return 0;
}

int fsync(int descriptor) { return sync_with(REAL(fsync), descriptor); }
int fdatasync(int descriptor) { return sync_with(REAL(fdatasync), descriptor); }

int unlink(const char *path) {
    char log[PATH_MAX];
    if (log_of_path(path, log)) REAL(unlink)(log);
    return REAL(unlink)(path);
}

static int is_short(void) {
    char flag[PATH_MAX];
    struct stat status;
    moment();
    snprintf(flag, sizeof flag, "%s/short.%d", folder, getpid());
    if (!*folder || stat(flag, &status) || truncate(flag, status.st_size + 1)) return 0;
    errno = EAGAIN;
    return 1;
}

pid_t fork(void) { return is_short() ? -1 : REAL(fork)(); }

/* A function can't return twice on one stack, so this can't pass the call on. */
pid_t vfork(void) { return fork(); }

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *options, char *const argv[], char *const env[]) {
    return is_short() ? EAGAIN : REAL(posix_spawn)(pid, path, actions, options, argv, env);
}

int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *options, char *const argv[], char *const env[]) {
    return is_short() ? EAGAIN : REAL(posix_spawnp)(pid, name, actions, options, argv, env);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *),
                   void *argument) {
    return is_short() ? EAGAIN : REAL(pthread_create)(thread, options, run, argument);
}
