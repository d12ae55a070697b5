/* Numbers as text, the same in every locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { NUMBER_SIZE = 32 };

/*
 * The shortest text that reads back as the same float32 or float64, laid out as Python would;
 * or NaN, Infinity or -Infinity. Returns its size.
 */
size_t format_real(char text[NUMBER_SIZE], double number, bool is_float32);

/* In JSON, what is not finite is a string. */
void print_real(FILE *out, double number, bool is_float32, bool json);

void print_unsigned(FILE *out, uint64_t number);
void print_integer(FILE *out, int64_t number);

/* For a person, such as "1.5 MB". Returns `text`. */
const char *format_bytes(char text[NUMBER_SIZE], uint64_t bytes);
