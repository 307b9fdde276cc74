#include "evidence/sheet.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"

void sb_sheet_open(struct sb_sheet *sheet, const char *folder, const char *name)
{
    *sheet = (struct sb_sheet){0};
    sheet->stream = fopen(sb_path_join(folder, name, &sheet->arena), "re");
    if (!sheet->stream)
        return;
    sb_csv_reader_init(&sheet->reader, sheet->stream, ',');
    if (!sb_csv_read(&sheet->reader, &(struct sb_error){0}))
        return;
    for (size_t i = 0; i < sheet->reader.cell_count; i++)
        sb_strings_add(&sheet->columns, sb_arena_strdup(&sheet->arena, sheet->reader.cells[i].text),
                       &sheet->arena);
}

bool sb_sheet_next(struct sb_sheet *sheet)
{
    struct sb_error ignored;
    return sheet->columns.count && sb_csv_read(&sheet->reader, &ignored) &&
           sheet->reader.cell_count == sheet->columns.count;
}

const char *sb_sheet_text(const struct sb_sheet *sheet, const char *column)
{
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (strcmp(sheet->columns.items[i], column) == 0)
            return sheet->reader.cells[i].text;
    return "";
}

double sb_sheet_number(const struct sb_sheet *sheet, const char *column)
{
    struct sb_error ignored;
    double value;
    const char *text = sb_sheet_text(sheet, column);
    return *text && sb_parse_number(text, &value, &ignored) ? value : NAN;
}

void sb_sheet_release(struct sb_sheet *sheet)
{
    sb_csv_reader_release(&sheet->reader);
    if (sheet->stream)
        fclose(sheet->stream);
    sb_arena_release(&sheet->arena);
    *sheet = (struct sb_sheet){0};
}
