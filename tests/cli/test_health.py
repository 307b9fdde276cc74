"""`simbench health`, on the fake NVML and a made-up sysfs."""

import os
import re
import socket

import pytest

from harness import REPO, case, check_schema, fake_gpus, manifest_of, parse_json

GPU1 = "GPU 1 (serial 1650001, bus 00000000:01:00.0)"
CARD = "sys/devices/pci/bridge{0}/0000:0{0}:00.0"
PORT = "sys/class/infiniband/mlx5_{0}/ports/1"
MEMORY = "sys/devices/system/edac/mc/mc0"
NIC = CARD.format(8)


class Node:
    """A healthy host with two GPUs, two InfiniBand ports and EDAC, which has been up for a day."""

    def __init__(self, simbench):
        self.simbench, self.root = simbench, simbench.folder / "root"
        self.settings = {"gpus": 2, "nvlinks": 18, "story": self.root / "story"}
        self.write({"proc/uptime": "86400.00 1.00", "dev/kmsg": "6,1,1,-;Linux version 6.8",
                    f"{MEMORY}/ce_count": 0, f"{MEMORY}/ue_count": 0})
        for number in 0, 1:
            self.add_card(number)
            self.add_card(8 + number, vendor="0x15b3", kind="0x020700", driver="mlx5_core")
            self.add_port(number)
            self.tell(number, fabric_state=3)

    def write(self, files):
        for name, content in files.items():
            self.simbench.write(content if isinstance(content, bytes) else f"{content}\n",
                                self.root / name)

    def tell(self, gpu=1, **story):
        self.write({f"story/{f'{gpu}.' if gpu else ''}{name}": n for name, n in story.items()})

    def add_card(self, number, vendor="0x10de", kind="0x030200", driver="nvidia"):
        folder = CARD.format(number)
        self.write({f"{folder}/{name}": content for name, content in {
            "vendor": vendor, "class": kind, "config": b"\xde\x10\x30\x23",
            "current_link_width": 16, "max_link_width": 16, "../max_link_width": 16,
            "current_link_speed": "32.0 GT/s PCIe", "max_link_speed": "32.0 GT/s PCIe",
            "aer_dev_fatal": "DLP 0\nTOTAL_ERR_FATAL 0",
            "aer_dev_nonfatal": "DLP 0\nTOTAL_ERR_NONFATAL 0",
            "aer_dev_correctable": "RxErr 0\nTOTAL_ERR_COR 0"}.items()})
        link = self.root / f"sys/bus/pci/devices/0000:0{number}:00.0"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self.root / folder)
        if driver:
            (link / "driver").symlink_to(f"../../drivers/{driver}")

    def add_port(self, number):
        folder = PORT.format(number)
        self.write({f"{folder}/{name}": content for name, content in {
            "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
            "link_layer": "InfiniBand", "../../node_guid": f"a088:c203:0000:000{number}",
            **{f"counters/{counter}": 0 for counter in [
                "link_downed", "link_error_recovery", "local_link_integrity_errors",
                "excessive_buffer_overrun_errors", "symbol_error", "port_rcv_errors"]}}.items()})
        (self.root / folder / "../../device").symlink_to(self.root / CARD.format(8 + number))

    def run(self, *arguments, status=None, timeout="100s", **options):
        settings = dict(self.settings)
        env = {**fake_gpus(settings.pop("gpus"), **settings), **options.pop("env", {})}
        return self.simbench("health", "--sysroot", self.root, *arguments,
                             *(["--timeout", timeout] if timeout else []), env=env, status=status,
                             **options)

    def checks(self, *arguments, **options):
        """Every check, once the exit status and the one line are known to agree with them."""
        result = self.run("--json", *arguments, **options)
        checks = check_schema("health", parse_json(result.stdout))["checks"]
        failed = [each for each in checks if each["status"] == "fail"]
        assert result.returncode == bool(failed)
        (line,) = self.run(*arguments, status=result.returncode, **options).stdout.splitlines()
        assert line.startswith("FAIL: ") == bool(failed)
        for each in checks:
            is_finding = each["status"] in ("warn", "fail")
            assert bool(each["action"]) == is_finding
            assert not is_finding or f"{each['device']}: {each['value']}; {each['action']}" in line
        return checks

    def findings(self, *arguments, **options):
        return [(each["check"], each["status"], each["device"], each["value"])
                for each in self.checks(*arguments, **options)
                if each["status"] in ("warn", "fail")]

    def expecting(self, **hardware):
        return "--manifest", self.simbench.write(manifest_of(case("a"), expected_hardware=hardware))


@pytest.fixture
def node(simbench):
    return Node(simbench)


def xid(number, text="pid=1, name=a"):
    return f"4,9,9,-;NVRM: Xid (PCI:0000:01:00): {number}, {text}\n SUBSYSTEM=pci"


GPU_FAULTS = [
    ("ecc_uncorrected", "fail", {"uncorrected": 2}, "2 uncorrected ECC errors"),
    ("ecc_sram", "fail", {"sram": 1}, "SRAM"),
    ("ecc_mode", "fail", {"ecc_off": 1}, "ECC is off"),
    ("row_remap_failed", "fail", {"remap_failed": 1}, "could not be remapped"),
    ("row_remap_pending", "fail", {"remap_pending": 1}, "waits to be remapped"),
    ("page_retirement", "fail", {"retirement_pending": 1}, "waits to be retired"),
    ("recovery_action", "fail", {"recovery": 1}, "needs a reset"),
    ("recovery_action", "fail", {"recovery": 2}, "needs a reboot"),
    ("recovery_action", "fail", {"recovery": 99}, "needs recovery"),
    ("inforom", "fail", {"inforom": 14}, "corrupt"),
    ("hw_slowdown", "fail", {"reasons": 0x8}, "hardware slowdown"),
    ("thermal_slowdown", "fail", {"reasons": 0x40}, "so hot"),
    ("thermal_slowdown", "warn", {"reasons": 0x20}, "keep it cool"),
    ("power_brake", "fail", {"reasons": 0x80}, "power brake"),
    ("memory_temperature", "fail", {"memory_c": 96}, "reached 96 C, and its limit is 95 C"),
    ("memory_temperature", "fail", {"memory_c": 86, "memory_max_c": 85}, "its limit is 85 C"),
    ("memory_temperature", "warn", {"memory_c": 91}, "reached 91 C"),
    ("nvlinks", "fail", {"links_down": 1}, "17 of 18 NVLinks are up"),
    ("nvlinks", "fail", {"links_down": 18}, "0 of 18"),
    ("nvlink_fabric", "fail", {"fabric_state": 2}, "waits for the fabric manager"),
    ("nvlink_fabric", "fail", {"fabric_status": 23}, "refused"),
    ("nvlink_fabric", "fail", {"fabric_health": 0xa9}, "lost bandwidth"),
    ("nvlink_recoveries", "warn", {"link_recoveries": 1}, "18 NVLink recovery events"),
    ("nvlink_recoveries", "warn", {"link_recoveries": 1, "blackwell": 1}, "18 NVLink recovery"),
    ("nvlink_replays", "warn", {"link_replays": 2}, "36 NVLink replays"),
    ("nvlink_crc", "warn", {"link_crc": 1}, "18 NVLink CRC errors"),
    ("nvlink_crc", "fail", {"link_crc": 500_000}, "9000000 NVLink CRC errors"),
    ("pcie_width", "fail", {"width": 8, "reasons": 0}, "x8 of x16 under load"),
    ("pcie_width", "fail", {"width": 8, "busy": 100}, "x8 of x16 under load"),
    ("pcie_width", "warn", {"width": 8}, "which an idle GPU may do"),
    ("pcie_width", "warn", {"width": 8, "busy": 60, "performance_state": 8}, "idle"),
    ("pcie_speed", "fail", {"generation": 3, "reasons": 4}, "Gen3 of Gen5 under load"),
    ("pcie_replays", "warn", {"replays": 500}, "500 PCIe replays"),
    ("pcie_replays", "fail", {"replays": 100_000}, "100000 PCIe replays"),
    ("gpu_present", "fail", {"lost": 1}, "fallen off the bus"),
]

FILE_FAULTS = [
    ("xids", "fail", {"dev/kmsg": xid(79)}, "Xid 79 (fell off the bus)"),
    ("xids", "fail", {"dev/kmsg": xid(48) + "\n" + xid(13) * 9}, "Xid 48"),
    ("xids", "fail", {"dev/kmsg": "3,9,9,-;NVRM: GPU 0000:01:00.0: GPU has fallen off the bus."},
     "Xid 79"),
    ("xids", "fail", {"dev/kmsg": xid(9000)}, "Xid 9000"),
    ("xids", "fail", {"dev/kmsg": xid(149, "NETIR Fatal XC0")}, "Xid 149"),
    ("xids", "warn", {"dev/kmsg": xid(145, "RLW_RXPIPE Nonfatal XC0")}, "Xid 145"),
    ("xids", "warn", {"dev/kmsg": xid(92)}, "many corrected"),
    ("aer_fatal", "fail", {f"{CARD.format(1)}/aer_dev_fatal": "DLP 1\nTOTAL_ERR_FATAL 1"},
     "1 fatal"),
    ("aer_nonfatal", "warn", {f"{NIC}/aer_dev_nonfatal": "TOTAL_ERR_NONFATAL 3"}, "3 uncorrected"),
    ("aer_corrected", "warn", {f"{NIC}/aer_dev_correctable": "TOTAL_ERR_COR 99"}, "99 corrected"),
    ("aer_corrected", "fail", {f"{NIC}/aer_dev_correctable": "TOTAL_ERR_COR 999999"}, "999999"),
    ("pcie_width", "fail", {f"{NIC}/current_link_width": 8}, "x8 of x16"),
    ("pcie_width", "warn", {f"{NIC}/current_link_width": 8, f"{NIC}/../max_link_width": 8}, "slot"),
    ("pcie_speed", "fail", {f"{NIC}/current_link_speed": "2.5 GT/s PCIe"}, "Gen1 of Gen5"),
    ("memory_uncorrected", "fail", {f"{MEMORY}/ue_count": 1}, "1 uncorrected memory error"),
    ("memory_corrected", "warn", {f"{MEMORY}/ce_count": 4}, "4 corrected memory errors"),
    ("memory_corrected", "fail", {f"{MEMORY}/ce_count": 20_000}, "20000 corrected"),
    *[(check, status, {f"{PORT.format(0)}/{name}": text for name, text in files.items()}, words)
      for check, status, files, words in [
        ("ib_state", "fail", {"state": "1: DOWN", "phys_state": "2: Polling"}, "DOWN (Polling)"),
        ("ib_state", "fail", {"state": "2: INIT"}, "INIT (LinkUp)"),
        ("ib_state", "warn", {"state": "1: DOWN", "phys_state": "3: Disabled"}, "never"),
        ("ib_rate", "fail", {"rate": "10 Gb/sec (4X SDR)"}, "fallen back"),
        ("ib_rate", "fail", {"rate": "100 Gb/sec (1X NDR)"}, "fallen back"),
        ("ib_rate", "warn", {"rate": "200 Gb/sec (4X HDR)"}, "a port of its model at 400 Gb/s"),
        ("ib_link_downed", "warn", {"counters/link_downed": 2}, "2 link failures"),
        ("ib_link_recoveries", "warn", {"counters/link_error_recovery": 1}, "1 link recovery"),
        ("ib_link_integrity", "warn", {"counters/local_link_integrity_errors": 1}, "integrity"),
        ("ib_overruns", "warn", {"counters/excessive_buffer_overrun_errors": 1}, "overrun"),
        ("ib_symbol_errors", "fail", {"counters/symbol_error": 60000}, "60000 symbol errors"),
        ("ib_link_downed", "fail", {"counters/link_downed": 255}, "filled their counter"),
        ("ib_receive_errors", "warn", {"counters/port_rcv_errors": 7}, "7 receive errors")]],
]


def test_a_healthy_node_passes_every_check_and_writes_nothing(node):
    before = sorted(node.simbench.folder.rglob("*"))
    checks = node.checks()
    assert {each["status"] for each in checks} == {"pass"}
    assert node.run().stdout == f"OK: {len(checks)} checks passed, 0 unknown\n"
    assert sorted(node.simbench.folder.rglob("*")) == before


def test_each_check_is_tested_here_and_explained_in_the_manual():
    names = re.findall(r'^    \{"(\w+)", ', (REPO / "lib/health/checks.c").read_text(), re.M)
    tested = {fault[0] for fault in GPU_FAULTS + FILE_FAULTS}
    assert set(names) - tested == {"gpu_driver", "gpus_visible", "gpus_given", "expected_hardware",
                                   "pcie_uplink"}
    manual = (REPO / "docs/health.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("check, status, story, words", GPU_FAULTS)
def test_a_fault_of_a_gpu_is_found_and_names_it(node, check, status, story, words):
    node.tell(**story)
    (finding,) = node.findings(env={"CUDA_VISIBLE_DEVICES": "0"})
    assert finding[:3] == (check, status, GPU1) and words in finding[3]


@pytest.mark.parametrize("check, status, files, words", FILE_FAULTS)
def test_a_fault_in_sysfs_or_the_log_is_found(node, check, status, files, words):
    node.write(files)
    (finding,) = node.findings()
    assert finding[:2] == (check, status) and words in finding[3]
    assert finding[2] in (GPU1, "memory controller mc0",
                          "mlx5_0 port 1 (serial a088:c203:0000:0000, bus 0000:08:00.0)")


@pytest.mark.parametrize("story, files", [
    ({"reasons": 0x4 | 0x2}, {}), ({"blink": 0x8}, {}), ({"replays": 1}, {}),
    ({"generation": 1}, {}), ({"ecc_off": 1, "sold_without_ecc": 1}, {}),
    ({"fabric_state": 0}, {}), ({"fabric_health": 0xaa}, {}), ({"inforom": 3}, {}),
    ({}, {"dev/kmsg": "\n".join(map(xid, [13, 31, 43, 45, 63, 106, 107, 121]))}),
    ({}, {"dev/kmsg": xid(79) + "\n4,9,9,-;NVRM: loading NVIDIA UNIX Open Kernel Module"}),
    ({}, {f"{PORT.format(0)}/link_layer": "Ethernet",
          f"{PORT.format(0)}/rate": "25 Gb/sec (1X EDR)"})])
def test_what_healthy_hardware_does_is_no_finding(node, story, files):
    node.tell(**story)
    node.write(files)
    assert node.findings() == []


def test_a_full_counter_fails_however_long_the_host_has_been_up(node):
    node.write({"proc/uptime": "99999999 1", f"{PORT.format(0)}/counters/symbol_error": 65534})
    assert [each[:2] for each in node.findings()] == [("ib_symbol_errors", "warn")]
    node.write({f"{PORT.format(0)}/counters/symbol_error": 65535})
    assert [each[:2] for each in node.findings()] == [("ib_symbol_errors", "fail")]


@pytest.mark.parametrize("narrow, slot, fails", [(None, 16, False), ("root/up", 16, True),
                                                 ("root/up/down/up", 16, True),
                                                 ("root/up", 4, False)])
def test_a_narrow_link_between_a_gpu_and_its_cpu_fails(node, narrow, slot, fails):
    for port in "root", "root/up", "root/up/down", "root/up/down/up":
        node.write({f"sys/devices/{port}/max_link_width": slot if port == "root" else 16,
                    f"sys/devices/{port}/current_link_width": 4 if port == narrow else 16})
    bridge = node.root / "sys/devices/pci/bridge1"
    bridge.symlink_to(bridge.rename(node.root / "sys/devices/root/up/down/up/down"))
    assert node.findings() == fails * [
        ("pcie_uplink", "fail", GPU1, "a PCIe switch above it is linked at x4 of x16")]


@pytest.mark.parametrize("hosts", [{"file": "absent.txt"}, {"partition": "main"}])
def test_a_node_needs_no_list_of_the_manifests_hosts(node, hosts):
    for count in 2, 3:
        manifest = {**manifest_of("health", "network-pairs", transport="slurm", hosts=hosts,
                                  expected_hardware={"gpu_count": count}), "include": ["builtin"]}
        node.run("--manifest", node.simbench.write(manifest), status=int(count != 2),
                 env={"PATH": "/absent"})


def test_nvlinks_may_all_be_down_unless_there_is_a_switch_or_the_manifest_expects_them(node):
    for gpu in 0, 1:
        node.tell(gpu, links_down=18)
    assert node.findings() == []
    assert {each[0] for each in node.findings(*node.expecting(nvlinks=18))} == {
        "nvlinks", "expected_hardware"}
    node.add_card(5, kind="0x068000")
    assert [each[:2] for each in node.findings()] == [("nvlinks", "fail")] * 2
    node.settings["mig"] = "0,1"
    assert node.findings() == []


def test_a_bridge_need_not_use_every_link_or_join_every_card(node):
    node.settings.update(gpus=3, names="NVIDIA H100 PCIe")
    node.add_card(2)
    for gpu, down in enumerate([6, 6, 18]):
        node.tell(gpu, links_down=down)
    assert node.findings() == []
    node.tell(1, links_down=7)
    assert node.findings() == [("nvlinks", "fail", GPU1, "11 of 12 NVLinks are up")]


def test_mig_and_tolerate_excuse_the_links_that_a_manifest_expects(node):
    node.tell(links_down=18)
    findings = node.findings(*node.expecting(nvlinks=18, tolerate=["nvlinks"]))
    assert [each[:2] for each in findings] == [("nvlinks", "warn")]
    node.settings["mig"] = "1"
    assert node.findings(*node.expecting(nvlinks=18)) == []


def test_a_narrow_slot_warns_though_nvml_takes_it_for_the_best(node):
    node.write({f"{CARD.format(1)}/max_link_width": 32})
    assert node.findings() == [
        ("pcie_width", "warn", GPU1, "its slot allows only x16, and the card has x32")]


def test_cards_that_nvml_cannot_be_asked_about_do_not_pass(node):
    findings = node.findings(env={"SIMBENCH_NVML": "/nonexistent"})
    assert [each[:2] for each in findings] == [("gpu_driver", "fail")] * 2


def test_an_ethernet_port_neither_stands_in_for_infiniband_nor_owes_its_rate(node):
    node.write({f"{PORT.format(0)}/link_layer": "Ethernet",
                f"{PORT.format(0)}/rate": "25 Gb/sec (1X EDR)"})
    assert node.findings(*node.expecting(ib_rate=400)) == []
    node.write({f"{PORT.format(1)}/state": "1: DOWN", f"{PORT.format(1)}/phys_state": "2: Polling"})
    assert [each[0] for each in node.findings(*node.expecting(ib_ports=1))] == [
        "expected_hardware", "ib_state"]


def test_an_older_adapters_port_without_a_cable_only_warns(node):
    node.write({f"{PORT.format(1)}/state": "1: DOWN", f"{PORT.format(1)}/phys_state": "2: Polling"})
    adapters = node.root / "sys/class/infiniband"
    (adapters / "mlx5_1").rename(adapters / "mlx4_1")
    assert [each[:2] for each in node.findings()] == [("ib_state", "warn")]


def test_what_cannot_be_read_is_unknown(node, simbench):
    node.settings["unsupported"] = "readings"
    (node.root / "dev/kmsg").unlink()
    node.write({f"{MEMORY}/ue_count": "N/A"})
    statuses = {each["check"]: each["status"] for each in node.checks()}
    assert {statuses[name] for name in [
        "ecc_uncorrected", "ecc_mode", "inforom", "power_brake", "nvlinks", "memory_temperature",
        "recovery_action", "xids", "memory_uncorrected"]} == {"unknown"}
    (simbench.folder / "empty").mkdir()
    assert simbench("health", "--sysroot", "empty", "--timeout", "100s",
                    env={"SIMBENCH_NVML": "/nonexistent"}).stdout.startswith("UNKNOWN: ")


def test_a_gpu_that_gives_no_handle_is_named_by_the_bus(node):
    node.settings["lost"] = 1
    assert [each[:3] for each in node.findings()] == [
        ("gpu_present", "fail", "GPU 1 (serial unknown, bus 0000:01:00.0)")]


def test_a_card_that_nvml_leaves_out_fails_unless_it_is_withheld_from_us(node):
    node.settings["gpus"] = 1
    node.write({"proc/driver/nvidia/gpus/0000:01:00.0/information": "Device Minor: \t 1"})
    assert node.findings() == []
    node.write({"dev/nvidia1": ""})
    assert "does not list it" in node.findings()[0][3]
    node.write({f"{CARD.format(1)}/config": b"\xff" * 64})
    assert node.findings() == [("gpu_present", "fail", "GPU (serial unknown, bus 0000:01:00.0)",
                                "it has fallen off the bus")]


def test_a_gpu_that_only_the_log_remembers_fails(node):
    node.write({"dev/kmsg": xid(79).replace("01:00", "3b:00")})
    assert [each[:3] for each in node.findings()] == [
        ("xids", "fail", "GPU (serial unknown, bus 0000:3b:00)")]


@pytest.mark.parametrize("driver, statuses", [(None, ["fail"]), ("nouveau", ["warn"]),
                                              ("vfio-pci", [])])
def test_a_card_without_its_driver(node, driver, statuses):
    node.add_card(2, driver=driver)
    assert [each[:2] for each in node.findings()] == [("gpu_driver", each) for each in statuses]


def test_a_driver_that_does_not_start_fails(node):
    node.settings["init"] = 18
    (finding,) = node.findings()
    assert finding[:2] == ("gpu_driver", "fail") and "version mismatch" in finding[3]


def test_a_hung_driver_fails_and_the_rest_is_still_checked(node):
    node.settings["hang"] = 1
    node.write({f"{MEMORY}/ue_count": 1})
    assert [each[::3] for each in node.findings(timeout="50ms")] == [
        ("gpu_driver", "the GPU driver did not answer within 50 ms"),
        ("memory_uncorrected", "1 uncorrected memory error")]
    assert "within 7.5 s" in node.run(timeout=None, status=1).stdout


def test_one_gpu_that_hangs_is_named(node):
    node.tell(hang=1)
    node.settings["unsupported"] = "nvmlDeviceGetMigMode,nvmlDeviceGetEccMode," \
        "nvmlDeviceGetPersistenceMode"
    assert f"{GPU1}: it did not answer within 5 s" in node.run(timeout="5s", status=1).stdout


@pytest.mark.parametrize("hardware, words", [
    ({"gpu_count": 2, "gpu_name": "H100", "nvlinks": 18, "ib_ports": 2, "ib_rate": 400}, None),
    ({"gpu_count": 8}, "expected 8 GPUs, found 2"), ({"gpu_name": "B200"}, "named like 'B200'"),
    ({"nvlinks": 19}, "expected 19 NVLinks up on GPU 1 (serial 1650001"),
    ({"ib_ports": 3}, "expected 3 active InfiniBand ports, found 2"),
    ({"ib_rate": 800}, "mlx5_1 port 1 is at 400 Gb/s")])
def test_a_manifest_says_what_must_be_there(node, hardware, words):
    findings = node.findings(*node.expecting(**hardware))
    assert words in findings[0][3] if words else findings == []


def test_a_spare_port_may_be_down_or_slow_if_enough_are_active(node):
    node.write({f"{PORT.format(1)}/rate": "100 Gb/sec (4X EDR)"})
    assert node.findings(*node.expecting(ib_ports=1, ib_rate=400)) == []
    node.write({f"{PORT.format(1)}/state": "1: DOWN", f"{PORT.format(1)}/phys_state": "2: Polling"})
    assert node.findings(*node.expecting(ib_ports=1)) == []
    assert node.findings(*node.expecting(ib_ports=2))[1][:2] == ("ib_state", "fail")


def test_a_tolerated_check_only_warns(node):
    node.tell(ecc_off=1)
    for arguments in ["--tolerate", "ecc_mode"], node.expecting(tolerate=["ecc_mode"]):
        assert [each[:2] for each in node.findings(*arguments)] == [("ecc_mode", "warn")]
    assert "did you mean 'ecc_mode'" in node.run("--tolerate", "ecc-mode", status=2).stderr


def test_the_platform_is_the_one_that_names_this_host(node, simbench):
    def platform(host, count):
        return {"transport": "ssh", "hosts": [host], "cases": [case("a")],
                "expected_hardware": {"gpu_count": count}}

    manifest = {"schema_version": 1, "platforms": {
        "far": platform("elsewhere", 8), "near": platform(f"me@{socket.gethostname()}", 2)}}
    node.run("--manifest", simbench.write(manifest), status=0)
    node.run("--manifest", simbench.write(manifest), "--platform", "far", status=1)
    manifest["platforms"]["near"] = platform("another", 2)
    assert "--platform" in node.run("--manifest", simbench.write(manifest), status=2).stderr


def test_a_mistyped_sysroot_is_no_pass(simbench):
    assert "not a folder" in simbench("health", "--sysroot", "nowhere", status=2).stderr


def test_a_file_that_its_device_cannot_answer_is_unknown(node):
    counter = node.root / PORT.format(0) / "counters/symbol_error"
    counter.unlink()
    os.symlink("/proc/self/mem", counter)  # reading its start gives EIO
    assert "unknown" in [each["status"] for each in node.checks()
                         if each["check"] == "ib_symbol_errors"]
