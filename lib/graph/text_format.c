#include "graph/text_format.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "graph/text_tokens.h"
#include "model.pb-c.h"

enum { WORD_SIZE = 512 };

/* Wherever a field's descriptor is NULL, it is in an Ignored message: only its syntax is read. */
struct parser {
    struct tokens tokens;
    struct encoder *out;
    int depth;
};

/* A word that is too long to be a name or a number gives an empty text. */
static void take_word(struct tokens *tokens, char text[WORD_SIZE]) {
    const struct token word = tokens_word(tokens);
    const size_t size = word.size < WORD_SIZE ? word.size : 0;
    memcpy(text, word.text, size);
    text[size] = '\0';
}

static bool parse_integer(const char *text, ProtobufCType type, uint64_t *value) {
    const bool is_signed = type != PROTOBUF_C_TYPE_UINT32 && type != PROTOBUF_C_TYPE_UINT64;
    const bool is_wide = type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_UINT64;
    const bool is_negative = is_signed && *text == '-';
    const uint64_t largest = (is_wide ? UINT64_MAX : UINT32_MAX) >> is_signed;
    char *end;
    errno = 0;
    const uint64_t magnitude = strtoull(text + is_negative, &end, 0);
    *value = is_negative ? 0 - magnitude : magnitude;
    return isdigit((uint8_t)text[is_negative]) && !*end && !errno &&
           magnitude <= largest + is_negative;
}

static bool parse_real(const char *text, bool is_double, uint64_t *bits) {
    char *end;
    if (is_double) {
        *bits = bits_of_double(strtod(text, &end));
    } else {
        const float number = strtof(text, &end);
        *bits = load_u32((const uint8_t *)&number);
    }
    return end > text && (!*end || text_is(end, "f") || text_is(end, "F"));
}

static bool parse_bool(const char *text, uint64_t *value) {
    *value = is_one_of(text, (const char *const[]){"true", "True", "t", "1", NULL});
    return *value || is_one_of(text, (const char *const[]){"false", "False", "f", "0", NULL});
}

static bool parse_enum(const char *text, const ProtobufCEnumDescriptor *type, uint64_t *value) {
    const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value_by_name(type, text);
    *value = named ? (uint64_t)named->value : 0;
    return named || parse_integer(text, PROTOBUF_C_TYPE_INT32, value);
}

/* NULL, or what the text should have been. */
static const char *parse_number(const char *text, const ProtobufCFieldDescriptor *field,
                                uint64_t *value) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT: return parse_real(text, false, value) ? NULL : "a number";
    case PROTOBUF_C_TYPE_DOUBLE: return parse_real(text, true, value) ? NULL : "a number";
    case PROTOBUF_C_TYPE_BOOL: return parse_bool(text, value) ? NULL : "true or false";
    case PROTOBUF_C_TYPE_ENUM:
        if (parse_enum(text, field->descriptor, value))
            return NULL;
        return field->descriptor == &pb__data_type__descriptor ? "a type such as DT_FLOAT"
                                                               : "one of the field's named values";
    default:
        return parse_integer(text, field->type, value) ? NULL : "an integer that fits the field";
    }
}

static bool take_number(struct parser *parser, const ProtobufCFieldDescriptor *field) {
    const char *place = parser->tokens.at;
    char text[WORD_SIZE];
    uint64_t value;
    take_word(&parser->tokens, text);
    const char *wanted = parse_number(text, field, &value);
    if (wanted)
        return tokens_expected(&parser->tokens, place, wanted);
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
        return encode_varint(parser->out, WIRE_TAG(field->id, WIRE_FIXED32)) &&
               encode_bytes(parser->out, &value, sizeof(float));
    if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        return encode_varint(parser->out, FIXED64_FIELD(field->id)) &&
               encode_bytes(parser->out, &value, sizeof(double));
    return encode_varint(parser->out, VARINT_FIELD(field->id)) && encode_varint(parser->out, value);
}

static bool take_field(struct parser *parser, const ProtobufCMessageDescriptor *type,
                       uint64_t *seen);

static bool take_message(struct parser *parser, const ProtobufCMessageDescriptor *type) {
    struct tokens *tokens = &parser->tokens;
    const char *opening = tokens->at;
    const char closing = tokens_accept(tokens, '{') ? '}' : tokens_accept(tokens, '<') ? '>' : 0;
    if (!closing)
        return tokens_expected(tokens, opening, "'{'");
    if (++parser->depth > MAX_NESTING)
        return tokens_refuse(tokens, opening, "messages nest more than %d deep", MAX_NESTING);
    uint64_t seen = 0;
    while (!tokens_accept(tokens, closing)) {
        if (tokens->at == tokens->end)
            return tokens_refuse(tokens, opening, "the file ends before this '%c' is closed",
                                 *opening);
        if (!take_field(parser, type, &seen))
            return false;
    }
    parser->depth--;
    /* The reader of nodes would refuse this too, but knows no lines. */
    if (type == &pb__node_def__descriptor && (~seen & (field_bit(1) | field_bit(2))))
        return tokens_refuse(tokens, opening, "the node has no name or no op");
    return true;
}

static bool skip_value(struct parser *parser) {
    struct tokens *tokens = &parser->tokens;
    if (tokens_peek(tokens) == '{' || tokens_peek(tokens) == '<')
        return take_message(parser, &pb__ignored__descriptor);
    const size_t before = parser->out->bytes.count;
    const bool ok = tokens_at_string(tokens) ? tokens_string(tokens, parser->out)
                                             : tokens_word(tokens).size ||
                                                   tokens_expected(tokens, tokens->at, "a value");
    parser->out->bytes.count = before;
    return ok;
}

static bool take_value(struct parser *parser, const ProtobufCFieldDescriptor *field) {
    if (!field)
        return skip_value(parser);
    const bool is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;
    if (!is_message && field->type != PROTOBUF_C_TYPE_STRING &&
        field->type != PROTOBUF_C_TYPE_BYTES)
        return take_number(parser, field);
    const size_t before = parser->out->bytes.count;
    size_t start;
    if (!encode_open(parser->out, field->id, &start))
        return false;
    const bool ok = is_message ? take_message(parser, field->descriptor)
                               : tokens_string(&parser->tokens, parser->out);
    encode_close(parser->out, start);
    /* Half a node would pass for a whole one with fewer inputs. */
    if (!ok && (!is_message || field->descriptor == &pb__node_def__descriptor ||
                field->descriptor == &pb__op_def__descriptor))
        parser->out->bytes.count = before;
    return ok;
}

static bool take_list(struct parser *parser, const ProtobufCFieldDescriptor *field) {
    struct tokens *tokens = &parser->tokens;
    while (!tokens_accept(tokens, ']')) {
        if (!take_value(parser, field))
            return false;
        if (!tokens_accept(tokens, ',') && tokens_peek(tokens) != ']')
            return tokens_expected(tokens, tokens->at, "',' or ']'");
    }
    return true;
}

/* An Any names its contents as [HOST/TYPE]. This takes what follows the bracket. */
static bool take_type_name(struct tokens *tokens, char name[WORD_SIZE]) {
    do
        take_word(tokens, name);
    while (*name && tokens_accept(tokens, '/'));
    return tokens_accept(tokens, ']') || tokens_expected(tokens, tokens->at, "']'");
}

/* Of what an Any may hold, only an asset is kept. */
static bool take_contents(struct tokens *tokens, const ProtobufCFieldDescriptor **field) {
    static const ProtobufCFieldDescriptor asset = {.id = 2,
                                                   .label = PROTOBUF_C_LABEL_NONE,
                                                   .type = PROTOBUF_C_TYPE_MESSAGE,
                                                   .descriptor = &pb__asset__descriptor};
    char name[WORD_SIZE];
    if (!take_type_name(tokens, name))
        return false;
    *field = text_is(name, "tensorflow.AssetFileDef") ? &asset : NULL;
    return true;
}

static bool skip_name(struct tokens *tokens) {
    char name[WORD_SIZE];
    if (tokens_accept(tokens, '['))
        return take_type_name(tokens, name);
    return tokens_word(tokens).size || tokens_expected(tokens, tokens->at, "a field's name");
}

static bool take_name(struct tokens *tokens, const ProtobufCMessageDescriptor *type, uint64_t *seen,
                      const ProtobufCFieldDescriptor **field) {
    const char *place = tokens->at;
    char name[WORD_SIZE];
    take_word(tokens, name);
    if (!isalpha((uint8_t)*name))
        return tokens_expected(tokens, place, "a field's name");
    *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
    if (!*field)
        return tokens_refuse(tokens, place, "%s has no field '%.60s'%s", type->short_name, name,
                             text_is(name, "node") ? "; is a '}' missing before it?" : "");
    /* No message has two oneofs, and no field has the number 0. */
    const bool is_choice = (*field)->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
    const uint64_t bit = field_bit(is_choice ? 0 : (*field)->id);
    if ((*field)->label != PROTOBUF_C_LABEL_REPEATED && (*seen & bit))
        return tokens_refuse(tokens, place, "'%s' %s", name,
                             is_choice ? "is a second value, where there can be one"
                                       : "is given twice");
    *seen |= bit;
    return true;
}

static bool take_field(struct parser *parser, const ProtobufCMessageDescriptor *type,
                       uint64_t *seen) {
    struct tokens *tokens = &parser->tokens;
    const ProtobufCFieldDescriptor *field = NULL;
    const bool is_contents = type == &pb__any__descriptor && tokens_accept(tokens, '[');
    if (!(is_contents                        ? take_contents(tokens, &field)
          : type == &pb__ignored__descriptor ? skip_name(tokens)
                                             : take_name(tokens, type, seen, &field)))
        return false;
    tokens_accept(tokens, ':');
    const bool may_list = !field || field->label == PROTOBUF_C_LABEL_REPEATED;
    if (may_list && tokens_accept(tokens, '[') ? !take_list(parser, field)
                                               : !take_value(parser, field))
        return false;
    if (!tokens_accept(tokens, ','))
        tokens_accept(tokens, ';');
    return true;
}

bool text_format_begins(const char *text, size_t size, const ProtobufCMessageDescriptor *type) {
    struct tokens tokens = tokens_over(text, size, NULL);
    char name[WORD_SIZE];
    take_word(&tokens, name);
    return protobuf_c_message_descriptor_get_field_by_name(type, name) != NULL;
}

bool text_format_encode(const char *text, size_t size, const ProtobufCMessageDescriptor *type,
                        struct encoder *out) {
    struct parser parser = {.tokens = tokens_over(text, size, out->error), .out = out};
    for (uint64_t seen = 0; parser.tokens.at < parser.tokens.end;) {
        if (!take_field(&parser, type, &seen))
            return false;
    }
    return true;
}
