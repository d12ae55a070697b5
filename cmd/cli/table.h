/* A command's rows: as JSON, tab-separated in a pipe, or aligned on a terminal. */
#pragma once

#include "cli/page.h"
#include "cli/value.h"

/* The columns that every row about a record starts with, and its keys in JSON. */
#define RECORD_COLUMNS "ref,step,op,dtype,shape"
#define RECORD_KEYS                                                                              \
    "dump,ref,node,slot,op,device,time_us,run,step,dtype,shape,initialized,debug_op,kind,graph," \
    "graph_id,index,source"
#define STATS_COLUMNS "size,nan,pos_inf,neg_inf,zero,bad,min,max,mean,std"

/* Lists of columns are separated by commas. */
struct layout {
    bool is_of_records;  /* the record's fields are columns */
    const char *own[24]; /* the command's own columns, up to a NULL */
    const char *json, *pipe, *terminal;
    /* An own column that the command prints itself, if there is one. */
    const char *streamed;
    void (*print_streamed)(FILE *out, enum style style);
};

/* The layouts of ls and of find. */
extern const struct layout listing_layout, stats_layout;

struct table {
    const struct layout *layout;
    FILE *out;
    enum style style;
    bool colored;
    size_t count;
    unsigned columns[MAX_COLUMNS]; /* an enum field, or FIELD_COUNT plus an own column's place */
    unsigned needs;                /* of its fields */
    struct page page;
    char *cell;
    size_t cell_size;
    FILE *cell_stream;
};

/* On stdout, as the settings say. With several dumps, each row ends with its own. */
void table_open(struct table *table, const struct layout *layout, bool has_several_dumps);

/* For a command that prints reloaded records, which lack what only a scan works out. */
void table_refuse_earlier_records(const struct table *table);
/* JSON in a file, whatever the settings say. */
void table_open_json(struct table *table, const struct layout *layout, FILE *out);

/* `own` has a value for each own column. An alarming row's first cell is coloured. */
void table_row(struct table *table, const struct record *record, const struct value *own,
               bool is_alarming);

void table_close(struct table *table);
