#include "health/kernel_log.h"
#include "host/pci.h"
#include "manifest/host_range.h"
#include "report/overview.h"
#include "tests/support/suite.h"

static struct sb_arena arena;

START_TEST(an_address_is_one_slot_in_each_spelling)
{
    ck_assert(sb_pci_is_same_slot("00000000:3B:00.0", "0000:3b:00"));
    ck_assert(!sb_pci_is_same_slot("0001:3b:00.0", "0000:3b:00.0"));
    ck_assert(!sb_pci_is_same_slot("0000:00:06.0", "0000:00:07.0"));
    ck_assert(!sb_pci_is_same_slot("", "") && !sb_pci_is_same_slot("0:0", "0:0"));
}
END_TEST

static bool has_device_fault(const struct sb_kernel_log *log, unsigned bus)
{
    struct sb_text text = {0};
    struct sb_xids xids =
        sb_kernel_log_xids(log, sb_arena_printf(&arena, "00000000:%02X:00.0", bus));
    size_t count = sb_xids_describe(&xids, SB_XID_DEVICE, &text);
    sb_text_release(&text);
    return count;
}

/* However many milder ones come, and whatever lines are cut short between them. */
START_TEST(a_device_xid_is_kept_for_its_own_gpu)
{
    uint64_t random = (uint64_t)_i;
    struct sb_kernel_log log = {0};
    bool is_sick[8] = {false};
    for (int i = 0; i < 400; i++) {
        unsigned bus = sb_test_random(&random) % 8,
                 number = 1 + (unsigned)(sb_test_random(&random) % 170);
        if (sb_xid_blame(number) == SB_XID_DEVICE && sb_test_random(&random) % 30)
            continue;
        char *line = sb_arena_printf(&arena, "4,%d,1,-;NVRM: Xid (%s0000:%02x:00): %u, pid=7", i,
                                     i % 2 ? "PCI:" : "", 0xa0 + bus, number);
        sb_kernel_log_add_line(&log, line, &arena);
        is_sick[bus] |= sb_xid_blame(number) == SB_XID_DEVICE;
        line[sb_test_random(&random) % (size_t)(strstr(line, "): ") + 4 - line)] = '\0';
        sb_kernel_log_add_line(&log, line, &arena);
    }
    for (unsigned bus = 0; bus < 8; bus++)
        ck_assert_int_eq(has_device_fault(&log, 0xa0 + bus), is_sick[bus]);
}
END_TEST

START_TEST(ranges_of_hosts_expand_to_the_same_names)
{
    static const char *const forms[] = {"n%u", "n%03u", "rack2n%02u", "n%u.lab", "n1%u"};
    uint64_t random = (uint64_t)_i;
    struct sb_strings names = {0}, expanded = {0};
    struct sb_text text = {0};
    struct sb_error error;
    for (int i = 0; i < 60; i++) {
        const char *form = forms[sb_test_random(&random) % SB_COUNT(forms)],
                   *sign = strchr(form, '%');
        const char *name = sb_arena_printf(
            &arena, "%.*s%0*u%s", (int)(sign - form), form, sign[1] == '0' ? sign[2] - '0' : 0,
            (unsigned)(sb_test_random(&random) % 14), strchr(sign, 'u') + 1);
        if (!sb_strings_contain(&names, name))
            sb_strings_add(&names, name, &arena);
    }
    sb_text_add_host_ranges(&text, &names);
    ck_assert_msg(sb_host_list_expand(text.data, 100, &expanded, &arena, &error), "%s: %s",
                  text.data, error.message);
    ck_assert_uint_eq(expanded.count, names.count);
    for (size_t i = 0; i < names.count; i++)
        ck_assert_msg(sb_strings_contain(&expanded, names.items[i]), "%s", text.data);
    assert_contains(text.data, "[");
    sb_text_release(&text);
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, an_address_is_one_slot_in_each_spelling);
    tcase_add_loop_test(tests, a_device_xid_is_kept_for_its_own_gpu, 0, 20);
    tcase_add_loop_test(tests, ranges_of_hosts_expand_to_the_same_names, 0, 20);
}
