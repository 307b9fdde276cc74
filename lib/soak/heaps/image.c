#include "soak/heaps/image.h"

#include <elf.h>
#include <string.h>

enum {
    MOST_HEADERS = 32,
    MOST_DYNAMIC_ENTRIES = 128,
    LONGEST_CHAIN = 256,
    LONGEST_NAME = 128,
    STEP_WORDS = 8192,
    MOST_SCANNED_BYTES = 64 << 20, /* of a segment */
};

/* glibc's loader adds the bias to these addresses in place, and musl's does not. */
static void read_dynamic(struct sb_image *image, uint64_t address)
{
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t count =
        sb_target_read_some(image->target, address, entries, sizeof entries) / sizeof *entries;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        uint64_t value = entries[i].d_un.d_ptr;
        value += value < image->start ? image->bias : 0;
        if (entries[i].d_tag == DT_GNU_HASH)
            image->hashes = value;
        else if (entries[i].d_tag == DT_SYMTAB)
            image->symbols = value;
        else if (entries[i].d_tag == DT_STRTAB)
            image->names = value;
    }
}

bool sb_image_open(struct sb_image *image, const struct sb_target *target,
                   const struct sb_mapping *file)
{
    Elf64_Ehdr elf;
    Elf64_Phdr headers[MOST_HEADERS];
    uint64_t dynamic = 0;
    if (!file || !sb_target_read(target, file->start, &elf, sizeof elf) ||
        memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_ident[EI_CLASS] != ELFCLASS64 ||
        elf.e_phnum > MOST_HEADERS ||
        !sb_target_read(target, file->start + elf.e_phoff, headers, elf.e_phnum * sizeof *headers))
        return false;
    *image = (struct sb_image){.target = target, .start = file->start};
    for (const Elf64_Phdr *header = headers; header < headers + elf.e_phnum; header++) {
        dynamic = header->p_type == PT_DYNAMIC ? header->p_vaddr : dynamic;
        if (header->p_type != PT_LOAD)
            continue;
        if (!image->end)
            image->bias = file->start - (header->p_vaddr - header->p_offset);
        uint64_t start = image->bias + header->p_vaddr;
        image->end = start + header->p_memsz;
        if (header->p_flags & PF_W && image->data_count < SB_IMAGE_MOST_SEGMENTS)
            image->data[image->data_count++] =
                (struct sb_segment){start, start + header->p_filesz, image->end};
    }
    if (dynamic)
        read_dynamic(image, image->bias + dynamic);
    return true;
}

static uint64_t address_if_named(const struct sb_image *image, uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[LONGEST_NAME];
    size_t size = strlen(name) + 1;
    return size <= sizeof found &&
                   sb_target_read(image->target, image->symbols + index * sizeof symbol, &symbol,
                                  sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF &&
                   sb_target_read(image->target, image->names + symbol.st_name, found, size) &&
                   memcmp(found, name, size) == 0
               ? image->bias + symbol.st_value
               : 0;
}

uint64_t sb_image_symbol(const struct sb_image *image, const char *name)
{
    const struct sb_target *target = image->target;
    struct {
        uint32_t bucket_count, first_symbol, filter_words, shift;
    } table;
    uint32_t hash = 5381, first, link = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    if (!sb_target_read(target, image->hashes, &table, sizeof table) || !table.bucket_count)
        return 0;
    uint64_t buckets = image->hashes + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t links = buckets + table.bucket_count * sizeof link;
    if (!sb_target_read(target, buckets + hash % table.bucket_count * sizeof first, &first,
                        sizeof first) ||
        first < table.first_symbol)
        return 0;
    /* The lowest bit of a link ends its chain. */
    uint64_t address = 0;
    for (uint64_t i = first; !address && !(link & 1) && i - first < LONGEST_CHAIN; i++) {
        if (!sb_target_read(target, links + (i - table.first_symbol) * sizeof link, &link,
                            sizeof link))
            break;
        address = (link | 1) == (hash | 1) ? address_if_named(image, i, name) : 0;
    }
    return address;
}

bool sb_image_open_owner(struct sb_image *image, const struct sb_target *target, const char *symbol,
                         const char *prefix)
{
    return (sb_image_open(image, target, sb_target_find_file(target, NULL)) &&
            sb_image_symbol(image, symbol)) ||
           (sb_image_open(image, target, sb_target_find_file(target, prefix)) &&
            sb_image_symbol(image, symbol));
}

uint64_t sb_image_scan(const struct sb_image *image, enum sb_image_part part,
                       sb_image_matcher *matches, void *context)
{
    uint64_t words[STEP_WORDS + SB_IMAGE_MATCH_WORDS];
    for (const struct sb_segment *data = image->data; data < image->data + image->data_count;
         data++) {
        uint64_t start = data->start / sizeof *words * sizeof *words;
        uint64_t end = part == SB_IMAGE_ALL_DATA ? data->end : data->initialised_end;
        for (uint64_t at = start; at < end && at - start < MOST_SCANNED_BYTES;
             at += STEP_WORDS * sizeof *words) {
            size_t size = end - at < sizeof words ? end - at : sizeof words;
            size_t got = sb_target_read_some(image->target, at, words, size);
            memset((char *)words + got, 0, sizeof words - got);
            for (size_t i = 0; i < STEP_WORDS; i++)
                if (words[i] && matches(&words[i], at + i * sizeof *words, context))
                    return at + i * sizeof *words;
        }
    }
    return 0;
}
