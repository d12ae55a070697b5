#include "graph/message_text.h"

#include <math.h>
#include <string.h>

#include "cli/number.h"

static void print_quoted(const uint8_t *bytes, size_t size) {
    putchar_unlocked('"');
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = bytes[i];
        if (byte < ' ' || byte >= 0x7f) {
            const char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
                                  (char)('0' + (byte & 7))};
            fwrite_unlocked(octal, 1, sizeof octal, stdout);
            continue;
        }
        if (byte == '"' || byte == '\\')
            putchar_unlocked('\\');
        putchar_unlocked(byte);
    }
    putchar_unlocked('"');
}

static void print_floating(double number, bool is_float32) {
    if (isfinite(number))
        print_real(stdout, number, is_float32, false);
    else
        fputs(isnan(number) ? "nan" : number < 0 ? "-inf" : "inf", stdout);
}

static void print_enum(const ProtobufCEnumDescriptor *type, int number) {
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value(type, number);
    if (named)
        fputs(named->name, stdout);
    else
        print_integer(stdout, number);
}

static void print_scalar(const ProtobufCFieldDescriptor *field, const void *value) {
    const ProtobufCBinaryData *bytes = value;
    const char *const *text = value;
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING: print_quoted((const uint8_t *)*text, strlen(*text)); break;
    case PROTOBUF_C_TYPE_BYTES: print_quoted(bytes->data, bytes->len); break;
    case PROTOBUF_C_TYPE_FLOAT: print_floating(*(const float *)value, true); break;
    case PROTOBUF_C_TYPE_DOUBLE: print_floating(*(const double *)value, false); break;
    case PROTOBUF_C_TYPE_BOOL: fputs(*(const int *)value ? "true" : "false", stdout); break;
    case PROTOBUF_C_TYPE_ENUM: print_enum(field->descriptor, *(const int *)value); break;
    case PROTOBUF_C_TYPE_INT64: print_integer(stdout, *(const int64_t *)value); break;
    case PROTOBUF_C_TYPE_UINT64: print_unsigned(stdout, *(const uint64_t *)value); break;
    case PROTOBUF_C_TYPE_UINT32: print_unsigned(stdout, *(const uint32_t *)value); break;
    default: print_integer(stdout, *(const int32_t *)value); break;
    }
}

static void print_one(const ProtobufCFieldDescriptor *field, const void *value, int depth) {
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        print_message_field(field->name, *(const ProtobufCMessage *const *)value, depth);
        return;
    }
    printf("%*s%s: ", 2 * depth, "", field->name);
    print_scalar(field, value);
    putchar('\n');
}

static size_t value_size(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64: return sizeof(uint64_t);
    default: return sizeof(uint32_t);
    }
}

static bool is_present(const ProtobufCFieldDescriptor *field, const void *value,
                       const void *quantifier) {
    static const uint64_t zero;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)quantifier == field->id;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return **(const char *const *)value != '\0';
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return ((const ProtobufCBinaryData *)value)->len > 0;
    return memcmp(value, &zero, value_size(field->type)) != 0;
}

void print_message_fields(const ProtobufCMessage *message, int depth) {
    for (size_t i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *value = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t j = 0; j < *(const size_t *)quantifier; j++)
                print_one(field, *(const char *const *)value + j * value_size(field->type), depth);
        } else if (is_present(field, value, quantifier)) {
            print_one(field, value, depth);
        }
    }
}

void print_message_field(const char *name, const ProtobufCMessage *message, int depth) {
    printf("%*s%s {\n", 2 * depth, "", name);
    print_message_fields(message, depth + 1);
    printf("%*s}\n", 2 * depth, "");
}
