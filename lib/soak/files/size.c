#include "soak/files/size.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
    DEEPEST = 32,
};

double sb_size_of_file(const struct stat *status)
{
    return fmax(512 * (double)status->st_blocks, SB_LEAST_FILE_BYTES);
}

/* Returns whether to go on. */
static bool walk(int parent, const char *name, struct sb_text *path, int depth,
                 sb_size_visitor *visit, void *context)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        sb_trouble_note("cannot read a folder of the job's");
        return true;
    }
    enum sb_size_step step = visit(path->data, &status, context);
    if (step != SB_SIZE_ENTER || !S_ISDIR(status.st_mode) || depth == DEEPEST)
        return step != SB_SIZE_STOP;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        sb_trouble_note("cannot read a folder of the job's");
        if (fd >= 0)
            close(fd);
        return true;
    }
    size_t length = path->length;
    bool goes_on = true;
    for (struct dirent *entry; goes_on && (entry = sb_folder_next(folder)) != NULL;) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        sb_text_puts(path, "/");
        sb_text_puts(path, entry->d_name);
        goes_on = walk(fd, entry->d_name, path, depth + 1, visit, context);
        sb_text_truncate(path, length);
    }
    closedir(folder);
    return goes_on;
}

void sb_size_walk(const char *path, sb_size_visitor *visit, void *context)
{
    struct sb_text text = {0};
    sb_text_puts(&text, path);
    walk(AT_FDCWD, path, &text, 0, visit, context);
    sb_text_release(&text);
}
