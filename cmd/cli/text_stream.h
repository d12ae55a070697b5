/* Printing into memory. */
#pragma once

#include <stdio.h>

/*
 * As open_memstream, but lack of memory ends the command, where that would drop text unseen.
 * The stream can be rewound. The caller frees `*text` after closing it.
 */
FILE *open_text_stream(char **text, size_t *size);
