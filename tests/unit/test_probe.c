/* Probes, and the sections that are read from made-up trees of /proc and /sys. */
#include <unistd.h>

#include "host/sections.h"
#include "host/sysfs.h"
#include "tests/support/fake_nvml.h"

static struct sb_prober prober = {.root = ".", .raw_folder = "."};

static struct sb_probe_answer run_script(const char *script, double timeout_s)
{
    prober.timeout_s = timeout_s;
    cJSON_Delete(prober.records);
    prober.records = sb_json_object();
    return sb_probe_run(
        &prober, &(struct sb_probe){.name = "p", .argv = (const char *[]){"sh", "-c", script, 0}});
}

/* On one line, with ' for ". Deletes the section. */
static const char *flatten(cJSON *section)
{
    struct sb_text text = {0};
    sb_json_print_compact(section, &text);
    cJSON_Delete(section);
    char *flat = sb_text_finish(&text, &prober.arena);
    for (char *quote = flat; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return flat;
}

static void install_program(const char *path, const char *script)
{
    sb_test_write(path, script);
    ck_assert_int_eq(chmod(path, 0755), 0);
    setenv("PATH", "bin", 1);
}

START_TEST(a_failed_probe_keeps_its_output_but_gives_no_answer)
{
    struct sb_probe_answer answer = run_script("echo half; echo why >&2; echo more >&2; exit 3", 0);
    ck_assert_str_eq(answer.status, "failed");
    ck_assert_str_eq(answer.reason, "sh exited with status 3: why");
    ck_assert_str_eq(answer.output[SB_STDOUT], "");
    ck_assert_str_eq(sb_sysfs_read(&prober.arena, "p.stdout"), "half");
    ck_assert_str_eq(sb_sysfs_read(&prober.arena, "p.stderr"), "why\nmore");
}
END_TEST

START_TEST(a_probe_is_bounded_in_time_and_size)
{
    ck_assert_str_eq(run_script("sleep 600", 0.05).status, "timeout");
    ck_assert_int_ne(access("p.stdout", F_OK), 0);

    struct sb_probe_answer answer = run_script("yes | head -c 9000000", 0);
    struct stat status;
    ck_assert_str_eq(answer.status, "ok");
    ck_assert_uint_eq(strlen(answer.output[SB_STDOUT]), 256 << 10);
    ck_assert(stat("p.stdout", &status) == 0 && status.st_size == 8 << 20);
    ck_assert(sb_json_get_bool(sb_json_get(prober.records, "p"), "cut"));
}
END_TEST

START_TEST(a_driver_that_hangs_costs_one_probe)
{
    sb_test_fake_nvml("1");
    setenv("FAKE_NVML_HANG", "1", 1);
    prober.timeout_s = 0.05;
    const char *gpus = flatten(sb_section_gpus(&prober, NULL));
    assert_contains(gpus, "'status':'timeout'");
    assert_contains(gpus, "'count':null");
}
END_TEST

START_TEST(no_nvml_means_no_gpu_only_without_a_driver)
{
    setenv("SIMBENCH_NVML", "./none.so", 1);
    const char *gpus = flatten(sb_section_gpus(&prober, NULL));
    assert_contains(gpus, "'status':'missing'");
    assert_contains(gpus, "'count':0");
    sb_test_write("dev/nvhost-gpu", "");
    gpus = flatten(sb_section_gpus(&prober, NULL));
    assert_contains(gpus, "'count':null");
}
END_TEST

START_TEST(a_host_that_tells_nothing_is_all_null)
{
    setenv("PATH", "bin", 1);
    ck_assert_str_eq(flatten(sb_section_cpu(&prober)),
                     "{'name':null,'vendor':null,'family':null,'model':null,'microcode':null,"
                     "'flags':null,'governors':null,'frequency_drivers':null,'boost':null}");
    cJSON *memory = sb_section_memory(&prober);
    ck_assert_double_eq(sb_json_get_number(memory, "page_bytes"), getpagesize());
    cJSON_DeleteItemFromObject(memory, "page_bytes");
    ck_assert_str_eq(flatten(memory),
                     "{'total_bytes':null,'limit_bytes':null,'available_bytes':null,"
                     "'swap_bytes':null,'transparent_huge_pages':{'enabled':null,'defrag':null},"
                     "'huge_pages':null}");
    ck_assert_str_eq(flatten(sb_section_cgroup(".")),
                     "{'cpu_quota':null,'memory_limit_bytes':null}");
    ck_assert_str_eq(flatten(sb_section_virtualisation(&prober)),
                     "{'vm':null,'container':null,'product':null}");
    const char *kernel = flatten(sb_section_kernel(&prober));
    assert_contains(kernel, "'load_1m':null,'numa_balancing':null,'boot_parameters':null,"
                            "'modules':null");
    ck_assert_ptr_null(sb_section_block_devices(&prober));
}
END_TEST

START_TEST(an_arm_cpu_is_named_by_lscpu)
{
    sb_test_write("proc/cpuinfo", "processor\t: 0\nFeatures\t: fp asimd\nCPU part\t: 0xd87\n");
    install_program("bin/lscpu", "#!/bin/sh\necho 'Vendor ID:  ARM\n  Model name:  Cortex-X925\n"
                                 "  BIOS Model name: X\n  Model name:  Cortex-A725'\n");
    sb_test_write("sys/devices/system/cpu/cpufreq/policy0/scaling_governor", "performance\n");
    sb_test_write("sys/devices/system/cpu/cpufreq/policy1/scaling_governor", "performance\n");
    sb_test_write("sys/devices/system/cpu/cpufreq/policy2/scaling_governor", "powersave\n");
    sb_test_write("sys/devices/system/cpu/intel_pstate/no_turbo", "1\n");
    ck_assert_str_eq(flatten(sb_section_cpu(&prober)),
                     "{'name':'Cortex-X925 + Cortex-A725','vendor':'ARM','family':null,"
                     "'model':null,'microcode':null,'flags':['fp','asimd'],"
                     "'governors':['performance','powersave'],'frequency_drivers':null,"
                     "'boost':false}");
}
END_TEST

START_TEST(the_topology_counts_each_cache)
{
    setenv("HWLOC_SYNTHETIC", "pack:2 numa:1(memory=4096) l3:4(size=1024) core:2 pu:2", 1);
    ck_assert_str_eq(flatten(sb_section_topology()),
                     "{'simulated':true,'packages':2,'cores':16,'cpus':32,'usable_cores':16,"
                     "'usable_cpus':32,'affinity':'0-31','core_kinds':['0-31'],"
                     "'caches':[{'level':3,'bytes':1024,'line_bytes':64,'count':8}],"
                     "'numa_nodes':[{'node':0,'cpus':'0-15','memory_bytes':4096},"
                     "{'node':1,'cpus':'16-31','memory_bytes':4096}]}");
}
END_TEST

START_TEST(huge_pages_and_disks_are_in_bytes)
{
    sb_test_write("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    sb_test_write("sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "7\n");
    const char *memory = flatten(sb_section_memory(&prober));
    assert_contains(memory, "{'enabled':'madvise','defrag':null},"
                            "'huge_pages':[{'page_bytes':2097152,'total':7,'free':null}]");

    sb_test_write("sys/block/loop0/size", "0\n");
    sb_test_write("sys/block/nvme0n1/size", "8589934593\n");
    sb_test_write("sys/block/nvme0n1/device/model", "Some \xeb disk   \n");
    sb_test_write("sys/block/nvme0n1/queue/logical_block_size", "4096\n");
    sb_test_write("sys/block/nvme0n1/queue/scheduler", "[none] mq-deadline\n");
    sb_test_write("sys/block/nvme0n1/queue/rotational", "0\n");
    ck_assert_str_eq(flatten(sb_section_block_devices(&prober)),
                     "[{'name':'nvme0n1','model':'Some \\\\xEB disk','bytes':4398046511616,"
                     "'block_bytes':4096,'scheduler':'none','rotational':false}]");
}
END_TEST

START_TEST(the_kernel_section_keeps_secrets_out)
{
    struct sb_error error;
    sb_test_write("proc/cmdline", "root=/dev/sda iscsi_password=hunter2 nosmt isolcpus=2-3\n");
    sb_test_write("proc/modules", "nvidia_uvm 1 0 - Live 0x0\nloop 1 0 - Live 0x0\n");
    sb_test_write("sys/module/loop/refcnt", "0\n");
    sb_test_write("proc/sys/kernel/osrelease", "6.1\n");
    sb_test_write("lib/modules/6.1/modules.builtin", "kernel/drivers/md/dm-mod.ko\n");
    const char *kernel = flatten(sb_section_kernel(&prober));
    assert_contains(kernel, "'boot_parameters':['nosmt','isolcpus=2-3'],"
                            "'modules':['dm_mod','loop','nvidia_uvm']");
    ck_assert(sb_prober_finish(&prober, &error));
    const char *files = sb_sysfs_read(&prober.arena, "files.txt");
    assert_contains(files, "==> /proc/modules <==\nnvidia_uvm 1");
    assert_contains(files, "==> /proc/loadavg <==\n(cannot be read)");
    ck_assert_ptr_null(strstr(files, "hunter2"));
}
END_TEST

START_TEST(tools_give_versions_and_virtualisation)
{
    install_program("bin/nvcc", "#!/bin/sh\necho 'nvcc: NVIDIA\nCuda, release 13.0'\n");
    install_program("bin/gcc", "#!/bin/sh\necho 'gcc 1.0'; exit 1\n");
    install_program("bin/clang", "#!/bin/sh\necho 'clang that ran'\n");
    install_program("bin/systemd-detect-virt", "#!/bin/sh\necho none; exit 1\n");
    sb_test_write("lib/clang/18/include/stddef.h", "");
    const char *compilers = flatten(sb_section_compilers(&prober));
    assert_contains(compilers, "'cc':{'path':null,'version':null}");
    assert_contains(compilers, "/bin/gcc','version':null}");
    assert_contains(compilers, "'version':'clang version 18'");
    assert_contains(compilers, "'version':'Cuda, release 13.0'");
    sb_test_write("lib/clang/19/include/stddef.h", "");
    compilers = flatten(sb_section_compilers(&prober));
    assert_contains(compilers, "'version':'clang that ran'");
    ck_assert_str_eq(flatten(sb_section_virtualisation(&prober)),
                     "{'vm':'none','container':'none','product':null}");
}
END_TEST

START_TEST(a_guest_is_noticed_without_systemd)
{
    setenv("PATH", "bin", 1);
    sb_test_write("proc/cpuinfo", "flags\t: sse hypervisor\n");
    sb_test_write(".dockerenv", "");
    ck_assert_str_eq(flatten(sb_section_virtualisation(&prober)),
                     "{'vm':'vm-other','container':'docker','product':null}");
}
END_TEST

void sb_test_register(TCase *tests)
{
    tcase_add_test(tests, a_failed_probe_keeps_its_output_but_gives_no_answer);
    tcase_add_test(tests, a_probe_is_bounded_in_time_and_size);
    tcase_add_test(tests, a_driver_that_hangs_costs_one_probe);
    tcase_add_test(tests, no_nvml_means_no_gpu_only_without_a_driver);
    tcase_add_test(tests, a_host_that_tells_nothing_is_all_null);
    tcase_add_test(tests, an_arm_cpu_is_named_by_lscpu);
    tcase_add_test(tests, the_topology_counts_each_cache);
    tcase_add_test(tests, huge_pages_and_disks_are_in_bytes);
    tcase_add_test(tests, the_kernel_section_keeps_secrets_out);
    tcase_add_test(tests, tools_give_versions_and_virtualisation);
    tcase_add_test(tests, a_guest_is_noticed_without_systemd);
}
