/* Whether PCIe, NVLink and InfiniBand links are up, and as wide and fast as they can be. */
#include <math.h>
#include <string.h>

#include "health/check.h"
#include "host/infiniband.h"
#include "host/pci.h"
#include "host/sysfs.h"

/* Where the figures of one side of a PCIe link come from. */
struct aspect {
    const char *file; /* after "current_link_" and "max_link_" */
    double (*parse)(const char *text, struct sb_arena *arena);
    enum sb_gpu_reading most;
    const char *prefix; /* of a figure */
    enum sb_health_status when_idle;
};

static double parse_width(const char *text, struct sb_arena *arena)
{
    double lanes = sb_sysfs_number(text);
    (void)arena;
    return lanes >= 1 && lanes <= 32 ? lanes : NAN;
}

/* "16.0 GT/s PCIe" is generation 4. From the third on, each doubles the rate. */
static double parse_generation(const char *text, struct sb_arena *arena)
{
    double rate = text ? sb_sysfs_number(sb_arena_copy(arena, text, strcspn(text, " "))) : NAN;
    return rate >= 8 ? round(log2(rate)) : rate >= 5 ? 2 : rate > 0 ? 1 : NAN;
}

static double read_link(struct sb_exam *exam, const struct aspect *aspect, const char *which)
{
    struct sb_arena *arena = &exam->health->arena;
    const char *name = sb_arena_printf(arena, "%s_link_%s", which, aspect->file);
    return aspect->parse(sb_sysfs_ask(exam->part->pci_folder, name, arena), arena);
}

static void judge_pcie(struct sb_exam *exam, const struct aspect *aspect, double best)
{
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    const char *prefix = aspect->prefix;
    double most = gpu ? gpu->values[aspect->most] : NAN;
    if (isnan(best + most)) {
        best = read_link(exam, aspect, "current");
        most = read_link(exam, aspect, "max");
    }
    /* NVML's highest is what the card and its slot can do together. */
    double card = fmax(most, read_link(exam, aspect, "max"));
    if (isnan(best + most)) {
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "its PCIe link is not reported");
    } else if (best >= card) {
        sb_exam_find(exam, SB_HEALTH_PASS, "its PCIe link runs at %s%.0f", prefix, best);
    } else if (best >= most || best >= read_link(exam, aspect, "../max")) {
        sb_exam_find(exam, SB_HEALTH_WARN, "its slot allows only %s%.0f, and the card has %s%.0f",
                     prefix, best, prefix, card);
        exam->finding->action = "check the slot's settings in the BIOS, or use another slot";
    } else if (gpu && !gpu->was_loaded) {
        sb_exam_find(exam, aspect->when_idle,
                     "its PCIe link runs at %s%.0f of %s%.0f, which an idle GPU may do", prefix,
                     best, prefix, most);
        exam->finding->action = "run the case gpu-stream, which judges the link under load";
    } else {
        sb_exam_find(exam, SB_HEALTH_FAIL, "its PCIe link runs at %s%.0f of %s%.0f%s", prefix, best,
                     prefix, most, gpu ? " under load" : "");
    }
}

/* Most GPUs slow their link when idle, but few narrow it. */
static const struct aspect width = {"width", parse_width, SB_GPU_PCIE_WIDTH_MAX, "x",
                                    SB_HEALTH_WARN};

void sb_judge_pcie_width(struct sb_exam *exam)
{
    judge_pcie(exam, &width, exam->part->gpu ? exam->part->gpu->best_width : NAN);
}

void sb_judge_pcie_speed(struct sb_exam *exam)
{
    static const struct aspect speed = {"speed", parse_generation, SB_GPU_PCIE_GENERATION_MAX,
                                        "Gen", SB_HEALTH_UNKNOWN};
    judge_pcie(exam, &speed, exam->part->gpu ? exam->part->gpu->best_generation : NAN);
}

/* A switch is two levels of sysfs: a port towards the card, and above it one towards the CPU. */
void sb_judge_pcie_uplink(struct sb_exam *exam)
{
    struct sb_arena *arena = &exam->health->arena;
    for (const char *port = ""; *exam->part->pci_folder;) {
        port = sb_arena_printf(arena, "%s../../", port);
        double now = read_link(exam, &width, sb_arena_printf(arena, "%scurrent", port)),
               own = read_link(exam, &width, sb_arena_printf(arena, "%smax", port)),
               above = read_link(exam, &width, sb_arena_printf(arena, "%s../max", port)),
               most = fmin(own, above);
        if (isnan(now + own + above))
            return;
        sb_exam_find(exam, now < most ? SB_HEALTH_FAIL : SB_HEALTH_PASS,
                     "a PCIe switch above it is linked at x%.0f of x%.0f", now, most);
        if (now < most)
            return;
    }
}

static double most_up_of_its_model(const struct sb_exam *exam)
{
    const struct sb_survey_board *board = exam->health->survey.board;
    double most = 0;
    for (size_t i = 0; i < board->gpu_count; i++)
        if (strcmp(board->gpus[i].identity.name, exam->part->gpu->identity.name) == 0)
            most = fmax(most, board->gpus[i].values[SB_GPU_NVLINKS_UP]);
    return most;
}

/* Such a card may have no bridge, and a bridge need not use all of its links. A module has none. */
static bool takes_a_bridge(const char *name)
{
    static const char *const marks[] = {"PCIe", "PCIE", " NVL", "RTX", "Quadro", " A30", " A40"};
    for (size_t i = 0; i < SB_COUNT(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

void sb_judge_nvlinks(struct sb_exam *exam)
{
    const struct sb_health_request *request = &exam->health->request;
    const struct sb_surveyed_gpu *gpu = exam->part->gpu;
    double up = gpu->values[SB_GPU_NVLINKS_UP], others = most_up_of_its_model(exam);
    bool is_card = takes_a_bridge(gpu->identity.name);
    bool may_be_alone =
        is_card ? !(up > 0)
                : others == 0 && !sb_pci_has_nvswitch(request->root, &exam->health->arena);
    double wanted = request->expected->nvlinks ? (double)request->expected->nvlinks
                    : is_card                  ? others
                                               : fmax(gpu->values[SB_GPU_NVLINKS], others);
    if (gpu->identity.mig == SB_YES)
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "MIG turns its NVLinks off");
    else if (isnan(up) && (others == 0 || !gpu->identity.handle || gpu->values[SB_GPU_LOST] > 0))
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "the GPU reports no NVLink");
    else if (may_be_alone && !request->expected->nvlinks)
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "no NVLink is up, as on a card without a bridge");
    else
        sb_exam_find(exam, up >= wanted ? SB_HEALTH_PASS : SB_HEALTH_FAIL,
                     "%.0f of %.0f NVLinks are up", fmax(up, 0), wanted);
}

void sb_judge_fabric(struct sb_exam *exam)
{
    static const char *const states[] = {
        [SB_FABRIC_JOINED] = "it has joined the NVLink fabric",
        [SB_FABRIC_DEGRADED] = "its NVLink fabric has lost bandwidth or a route",
        [SB_FABRIC_WAITING] = "it still waits for the fabric manager, so CUDA cannot start",
        [SB_FABRIC_REFUSED] = "the fabric manager has refused it"};
    double state = exam->part->gpu->values[SB_GPU_FABRIC];
    if (isnan(state))
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "the GPU reports no NVLink fabric");
    else
        sb_exam_find(exam, state == SB_FABRIC_JOINED ? SB_HEALTH_PASS : SB_HEALTH_FAIL, "%s",
                     states[(size_t)state]);
}

static bool is_active(const struct sb_ib_port *port)
{
    return strcmp(port->state, "ACTIVE") == 0;
}

static struct sb_ib_count count_ports(const struct sb_health *health)
{
    cJSON *ports = sb_ib_describe(health->request.root);
    struct sb_ib_count count = sb_ib_count(ports, health->request.expected->ib_rate_gbit_per_s);
    cJSON_Delete(ports);
    return count;
}

/* Whether the manifest says how many ports are needed, and there are that many. */
static bool has_enough_ports(const struct sb_health *health)
{
    int64_t wanted = health->request.expected->ib_ports;
    return wanted && count_ports(health).fast >= wanted;
}

/* Beside InfiniBand, an Ethernet port is not what the manifest speaks of. */
static bool is_of_fabric(const struct sb_health *health, const struct sb_ib_port *port)
{
    return !port->is_ethernet || count_ports(health).is_ethernet;
}

/* Without a cable, a port of mlx5 is Disabled, and one of an older adapter Polling. */
static bool may_lack_cable(const struct sb_health *health, const struct sb_ib_port *port)
{
    return port->is_ethernet || strcmp(port->physical_state, "Disabled") == 0 ||
           (strcmp(port->physical_state, "Polling") == 0 &&
            !sb_string_starts_with(port->name, "mlx5") && count_ports(health).active);
}

void sb_judge_port_state(struct sb_exam *exam)
{
    struct sb_arena *arena = &exam->health->arena;
    struct sb_ib_port port = sb_ib_port_read(exam->part->folder, arena);
    bool was_up =
        sb_sysfs_number(sb_sysfs_ask(exam->part->folder, "counters/link_downed", arena)) > 0;
    bool is_unused = !was_up && may_lack_cable(exam->health, &port);
    if (!sb_path_exists(exam->part->folder)) {
        sb_exam_find(exam, SB_HEALTH_FAIL, "the port has vanished");
    } else if (!*port.state) {
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "its state cannot be read");
    } else if (is_active(&port)) {
        sb_exam_find(exam, SB_HEALTH_PASS, "ACTIVE");
    } else if (has_enough_ports(exam->health)) {
        sb_exam_find(exam, SB_HEALTH_PASS, "%s, but the expected ports are active", port.state);
    } else if (is_unused && !exam->health->request.expected->ib_ports) {
        sb_exam_find(exam, SB_HEALTH_WARN, "the port is %s (%s), and seems never to have been up",
                     port.state, port.physical_state);
        exam->finding->action = "plug it in, or give ib_ports in expected_hardware";
    } else {
        sb_exam_find(exam, SB_HEALTH_FAIL, "the port is %s (%s)", port.state, port.physical_state);
        if (strcmp(port.physical_state, "LinkUp") == 0)
            exam->finding->action = "check that a subnet manager runs and reaches this port";
    }
}

static const char *board_of(const struct sb_part *port, struct sb_arena *arena)
{
    const char *board = sb_sysfs_ask(port->folder, "../../board_id", arena);
    return board ? board : "";
}

static double best_rate_of_its_model(const struct sb_exam *exam, bool is_ethernet)
{
    struct sb_health *health = exam->health;
    const char *board = board_of(exam->part, &health->arena);
    double best = 0;
    for (const struct sb_part *part = health->parts; part != health->parts + health->part_count;
         part++) {
        if (part->kind != SB_PART_PORT || strcmp(board_of(part, &health->arena), board) != 0)
            continue;
        struct sb_ib_port port = sb_ib_port_read(part->folder, &health->arena);
        if (is_active(&port) && port.is_ethernet == is_ethernet)
            best = fmax(best, port.rate_gbit_per_s);
    }
    return best;
}

/* A link that fails to train falls back to one lane, or to the first generation's rate. */
void sb_judge_port_rate(struct sb_exam *exam)
{
    struct sb_ib_port port = sb_ib_port_read(exam->part->folder, &exam->health->arena);
    double rate = port.rate_gbit_per_s;
    double wanted =
        is_of_fabric(exam->health, &port) ? exam->health->request.expected->ib_rate_gbit_per_s : 0;
    double best = best_rate_of_its_model(exam, port.is_ethernet);
    bool is_enough = rate >= wanted ? wanted > 0 : has_enough_ports(exam->health);
    if (!is_active(&port) || isnan(rate))
        sb_exam_find(exam, SB_HEALTH_UNKNOWN, "the port has no rate");
    else if (!is_enough && rate < wanted)
        sb_exam_find(exam, SB_HEALTH_FAIL, "it runs at %s, and %g Gb/s is expected", port.rate,
                     wanted);
    else if (!is_enough && !port.is_ethernet &&
             (strstr(port.rate, "(1X") || strstr(port.rate, "SDR")))
        sb_exam_find(exam, SB_HEALTH_FAIL, "it has fallen back to %s", port.rate);
    else if (!is_enough && rate < best)
        sb_exam_find(exam, SB_HEALTH_WARN, "it runs at %s, and a port of its model at %g Gb/s",
                     port.rate, best);
    else
        sb_exam_find(exam, SB_HEALTH_PASS, "%s", port.rate);
}
