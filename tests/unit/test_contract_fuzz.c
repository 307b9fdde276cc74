#include "tests/support/judging.h"
#include "tests/support/mutated_input.h"

/* Replaces a few bytes by a piece of any sample, or by a random byte. */
static void mutate(struct sb_text *text, size_t sample_count, uint64_t *state)
{
    const char *donor = sb_test_samples[sb_test_random(state) % sample_count];
    size_t at = sb_test_random(state) % (text->length + 1);
    size_t end = at + sb_test_random(state) % 3;
    struct sb_text changed = {0};
    donor += sb_test_random(state) % strlen(donor);
    sb_text_add(&changed, text->data, at);
    if (sb_test_random(state) % 4)
        sb_text_add(&changed, donor, strnlen(donor, sb_test_random(state) % 12));
    else
        sb_text_add(&changed, &(char){(char)sb_test_random(state)}, 1);
    if (end < text->length)
        sb_text_add(&changed, text->data + end, text->length - end);
    sb_text_release(text);
    *text = changed;
}

START_TEST(changed_samples_give_sound_judgements)
{
    uint64_t state = 19;
    size_t count = 0, figures;
    for (; sb_test_samples[count]; count++) {
        const char *sample = sb_test_samples[count];
        ck_assert_ptr_null(sb_test_judge_bytes(count, sample, strlen(sample), &figures));
        ck_assert_msg(figures, "sample %zu is not sound", count);
    }
    for (size_t round = 0; count && round < 2000; round++) {
        struct sb_text text = {0};
        sb_text_puts(&text, sb_test_samples[round % count]);
        for (uint64_t changes = 1 + sb_test_random(&state) % 4; changes--;)
            mutate(&text, count, &state);
        const char *flaw = sb_test_judge_bytes(round % count, text.data, text.length, &figures);
        ck_assert_msg(!flaw, "%s: %s", flaw, sb_excerpt_bytes(text.data, text.length).text);
        sb_text_release(&text);
    }
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, changed_samples_give_sound_judgements);
}
