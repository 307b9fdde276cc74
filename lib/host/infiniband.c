#include "host/infiniband.h"

#include <string.h>

#include "host/sysfs.h"

struct sb_strings sb_ib_ports(const char *root, struct sb_arena *arena)
{
    return sb_sysfs_glob(arena, "%s/sys/class/infiniband/*/ports/*", root);
}

/* A state has its number in front: "4: ACTIVE". */
static const char *read_word(const char *folder, const char *name, struct sb_arena *arena)
{
    const char *text = sb_sysfs_ask(folder, name, arena);
    const char *colon = text ? strstr(text, ": ") : NULL;
    return colon ? colon + 2 : text ? text : "";
}

struct sb_ib_port sb_ib_port_read(const char *folder, struct sb_arena *arena)
{
    const char *adapter = sb_path_parent(sb_path_parent(folder, arena), arena);
    const char *rate = read_word(folder, "rate", arena);
    return (struct sb_ib_port){
        .name = sb_arena_printf(arena, "%s port %s", basename(adapter), basename(folder)),
        .state = read_word(folder, "state", arena),
        .physical_state = read_word(folder, "phys_state", arena),
        .rate = rate,
        .rate_gbit_per_s = sb_sysfs_number(sb_arena_copy(arena, rate, strcspn(rate, " "))),
        .is_ethernet = strcmp(read_word(folder, "link_layer", arena), "Ethernet") == 0,
    };
}

cJSON *sb_ib_describe(const char *root)
{
    struct sb_arena arena = {0};
    struct sb_strings folders = sb_ib_ports(root, &arena);
    cJSON *ports = sb_json_array();
    for (size_t i = 0; i < folders.count; i++) {
        struct sb_ib_port port = sb_ib_port_read(folders.items[i], &arena);
        cJSON *item = sb_json_add_object(ports, NULL);
        sb_json_add_string(item, "name", port.name);
        sb_json_add_string(item, "state", *port.state ? port.state : NULL);
        sb_json_add_number(item, "rate_gbit_per_s", port.rate_gbit_per_s);
        sb_json_add_bool(item, "ethernet", port.is_ethernet);
    }
    sb_arena_release(&arena);
    return ports;
}

struct sb_ib_count sb_ib_count(const cJSON *ports, double rate_gbit_per_s)
{
    struct sb_ib_count count = {.is_ethernet = true};
    SB_JSON_EACH (port, ports)
        count.is_ethernet &= sb_json_get_bool(port, "ethernet");
    SB_JSON_EACH (port, ports) {
        if (sb_json_get_bool(port, "ethernet") != count.is_ethernet ||
            strcmp(sb_json_get_text(port, "state"), "ACTIVE") != 0)
            continue;
        count.active++;
        count.fast +=
            rate_gbit_per_s == 0 || sb_json_get_number(port, "rate_gbit_per_s") >= rate_gbit_per_s;
    }
    return count;
}
