/* libFuzzer on the reading of artifacts; `make fuzz` builds and runs it. The first byte of an input
 * picks the contract. It starts by writing the samples into the folder `corpus`. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "tests/support/mutated_input.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    struct sb_arena arena = {0};
    struct sb_error error;
    for (int i = 0; sb_test_samples[i]; i++) {
        struct sb_text input = {0};
        sb_text_add(&input, &(char){(char)i}, 1);
        sb_text_puts(&input, sb_test_samples[i]);
        if (!sb_folder_create("corpus", &error) ||
            !sb_file_write(sb_arena_printf(&arena, "corpus/sample%d", i), input.data, input.length,
                           SB_BUFFERED, &error))
            abort();
        sb_text_release(&input);
    }
    sb_arena_release(&arena);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t figures;
    const char *flaw =
        size ? sb_test_judge_bytes(*data, (const char *)data + 1, size - 1, &figures) : NULL;
    if (flaw) {
        fprintf(stderr, "%s\n", flaw);
        abort();
    }
    return 0;
}
