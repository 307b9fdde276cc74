/* The GPUs of built-in rows, which no campaign has without one. */
#include "compare/comparison_terms.h"
#include "tests/support/suite.h"

static struct sb_machine two_gpus(int second_limit_w, struct sb_arena *arena)
{
    struct sb_error error;
    const char *text = sb_arena_printf(
        arena, "{\"gpus\": {\"devices\": [{\"power_limit_w\": 700}, {\"power_limit_w\": %d}]}}",
        second_limit_w);
    cJSON *inventory = sb_json_parse("inventory", text, strlen(text), &error);
    struct sb_machine machine = sb_machine_read(inventory, arena);
    cJSON_Delete(inventory);
    return machine;
}

START_TEST(a_row_depends_on_its_own_gpu_or_on_all_if_that_is_unknown)
{
    static const char *const limit = "power limit: 700 W -> 300 W";
    struct sb_arena arena = {0};
    struct sb_machine a = two_gpus(700, &arena), b = two_gpus(300, &arena);
    const struct {
        const char *device;
        const struct sb_machine_gpu *in_a, *in_b;
        const char *bar;
    } rows[] = {
        {"cuda:0", &a.gpus[0], &b.gpus[0], ""},
        {"cuda:1", &a.gpus[1], &b.gpus[1], limit},
        {"cuda:0", &a.gpus[0], &b.gpus[1], limit},
        {"cuda:0", &a.gpus[0], NULL, limit},
        {"cpu", NULL, NULL, ""},
        {NULL, NULL, NULL, ""},
    };
    for (size_t i = 0; i < SB_COUNT(rows); i++) {
        struct sb_text bar = {0};
        sb_devices_compare((const struct sb_machine *[]){&a, &b}, (struct sb_case_terms[2]){0},
                           &(struct sb_figure){.device = rows[i].device, .gpu = rows[i].in_a},
                           &(struct sb_figure){.device = rows[i].device, .gpu = rows[i].in_b},
                           &bar);
        ck_assert_str_eq(sb_text_string(&bar), rows[i].bar);
        sb_text_release(&bar);
    }
    sb_arena_release(&arena);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_row_depends_on_its_own_gpu_or_on_all_if_that_is_unknown);
}
