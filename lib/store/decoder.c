#include "store/decoder.h"

#include <bzlib.h>
#include <errno.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/array.h"
#include "base/file.h"

enum {
    BLOCK_SIZE = 256 << 10,
    LONGEST_HEADER = 18,
    XZ_WINDOW_LOG = 30,
    XZ_STATE_SIZE = 1 << 20, /* more than it needs beside its window */
    ZSTD_WINDOW_LOG = 31,    /* as `zstd --long=31` writes; only what is decoded takes memory */
    GZIP_WINDOW = 16 + 15
};

enum progress { GOES_ON, STREAM_ENDS, DAMAGED, TOO_WIDE, NO_MEMORY };

struct decoder {
    struct decoding_state state;
    int file;
    const struct codec *codec; /* NULL for plain bytes */
    union {
        ZSTD_DCtx *zstd;
        z_stream gzip;
        lzma_stream xz;
        bz_stream bzip2;
    };
    bool in_stream, in_skippable_frame;
    bool is_cut;
    uint8_t input[BLOCK_SIZE];
    size_t input_at, input_size;
    ARRAY(uint8_t) output;
    size_t room; /* that a step may fill the output to */
};

/* `step` moves `input_at` and the output's count. */
struct codec {
    const char *name, *magic;
    bool (*start)(struct decoder *decoder);
    enum progress (*step)(struct decoder *decoder);
    void (*end)(struct decoder *decoder);
};

static bool is_skippable(const uint8_t *bytes, size_t size) {
    return size >= sizeof(uint32_t) &&
           (load_u32(bytes) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static bool start_zstd(struct decoder *decoder) {
    const uint8_t *header = decoder->input + decoder->input_at;
    const size_t size = decoder->input_size - decoder->input_at;
    const unsigned long long content = ZSTD_getFrameContentSize(header, size);
    decoder->in_skippable_frame = is_skippable(header, size);
    decoder->state.has_trailer |= decoder->in_skippable_frame;
    if (content <= LARGEST_FRAME)
        decoder->room = content + 1;
    decoder->zstd = ZSTD_createDCtx();
    if (decoder->zstd)
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
    return decoder->zstd != NULL;
}

static enum progress step_zstd(struct decoder *decoder) {
    ZSTD_inBuffer in = {decoder->input, decoder->input_size, decoder->input_at};
    ZSTD_outBuffer out = {decoder->output.items, decoder->room, decoder->output.count};
    const size_t left = ZSTD_decompressStream(decoder->zstd, &out, &in);
    decoder->input_at = in.pos;
    decoder->output.count = out.pos;
    switch (ZSTD_getErrorCode(left)) {
    case ZSTD_error_no_error: return left ? GOES_ON : STREAM_ENDS;
    case ZSTD_error_frameParameter_windowTooLarge: return TOO_WIDE;
    case ZSTD_error_memory_allocation: return NO_MEMORY;
    default: return DAMAGED;
    }
}

static void end_zstd(struct decoder *decoder) {
    ZSTD_freeDCtx(decoder->zstd);
}

/* The other three libraries name their buffers alike, and give them unlike types. */
#define RUN_STREAM(decoder, stream, call)                                             \
    ((stream).next_in = (void *)((decoder)->input + (decoder)->input_at),             \
     (stream).avail_in = (unsigned)((decoder)->input_size - (decoder)->input_at),     \
     (stream).next_out = (void *)((decoder)->output.items + (decoder)->output.count), \
     (stream).avail_out = (unsigned)((decoder)->room - (decoder)->output.count), (call))

static enum progress conclude(struct decoder *decoder, size_t input_left, size_t room_left,
                              bool has_ended, bool is_well) {
    decoder->input_at = decoder->input_size - input_left;
    decoder->output.count = decoder->room - room_left;
    return has_ended ? STREAM_ENDS : is_well ? GOES_ON : DAMAGED;
}

static bool start_gzip(struct decoder *decoder) {
    decoder->gzip = (z_stream){0};
    return inflateInit2(&decoder->gzip, GZIP_WINDOW) == Z_OK;
}

static enum progress step_gzip(struct decoder *decoder) {
    z_stream *stream = &decoder->gzip;
    const int status = RUN_STREAM(decoder, *stream, inflate(stream, Z_NO_FLUSH));
    return conclude(decoder, stream->avail_in, stream->avail_out, status == Z_STREAM_END,
                    status == Z_OK || status == Z_BUF_ERROR);
}

static void end_gzip(struct decoder *decoder) {
    inflateEnd(&decoder->gzip);
}

static bool start_xz(struct decoder *decoder) {
    decoder->xz = (lzma_stream)LZMA_STREAM_INIT;
    return lzma_stream_decoder(&decoder->xz, (1 << XZ_WINDOW_LOG) + XZ_STATE_SIZE, 0) == LZMA_OK;
}

static enum progress step_xz(struct decoder *decoder) {
    lzma_stream *stream = &decoder->xz;
    const lzma_ret status = RUN_STREAM(decoder, *stream, lzma_code(stream, LZMA_RUN));
    if (status == LZMA_MEMLIMIT_ERROR || status == LZMA_MEM_ERROR)
        return status == LZMA_MEM_ERROR ? NO_MEMORY : TOO_WIDE;
    return conclude(decoder, stream->avail_in, stream->avail_out, status == LZMA_STREAM_END,
                    status == LZMA_OK || status == LZMA_BUF_ERROR);
}

static void end_xz(struct decoder *decoder) {
    lzma_end(&decoder->xz);
}

static bool start_bzip2(struct decoder *decoder) {
    decoder->bzip2 = (bz_stream){0};
    return BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) == BZ_OK;
}

static enum progress step_bzip2(struct decoder *decoder) {
    bz_stream *stream = &decoder->bzip2;
    const int status = RUN_STREAM(decoder, *stream, BZ2_bzDecompress(stream));
    return conclude(decoder, stream->avail_in, stream->avail_out, status == BZ_STREAM_END,
                    status == BZ_OK);
}

static void end_bzip2(struct decoder *decoder) {
    BZ2_bzDecompressEnd(&decoder->bzip2);
}

static const struct codec codecs[] = {
    {"zstd", "\x28\xb5\x2f\xfd", start_zstd, step_zstd, end_zstd},
    {"gzip", "\x1f\x8b\x08", start_gzip, step_gzip, end_gzip},
    {"xz", "\xfd\x37zXZ", start_xz, step_xz, end_xz},
    {"bzip2", "BZh", start_bzip2, step_bzip2, end_bzip2},
};

static const struct codec *codec_of(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (size >= strlen(codecs[i].magic) &&
            !memcmp(bytes, codecs[i].magic, strlen(codecs[i].magic)))
            return &codecs[i];
    }
    return is_skippable(bytes, size) ? &codecs[0] : NULL;
}

bool has_compression_magic(const uint8_t *bytes, size_t size) {
    return codec_of(bytes, size) != NULL;
}

/* Until that many bytes wait in the input, or the file ends. */
static bool refill(struct decoder *decoder, size_t wanted, struct error *error) {
    if (decoder->input_size - decoder->input_at >= wanted)
        return true;
    decoder->input_size -= decoder->input_at;
    memmove(decoder->input, decoder->input + decoder->input_at, decoder->input_size);
    decoder->input_at = 0;
    for (ssize_t count = -1; count && decoder->input_size < wanted;) {
        count = read(decoder->file, decoder->input + decoder->input_size,
                     BLOCK_SIZE - decoder->input_size);
        if (count < 0 && errno != EINTR)
            return file_fail(error);
        decoder->input_size += (size_t)MAX(count, 0);
        decoder->state.consumed += (size_t)MAX(count, 0);
    }
    return true;
}

struct decoder *decoder_new(int file, struct error *error) {
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        out_of_memory(error);
        return NULL;
    }
    decoder->file = file;
    if (!refill(decoder, MAGIC_SIZE, error)) {
        free(decoder);
        return NULL;
    }
    decoder->codec = codec_of(decoder->input, decoder->input_size);
    decoder->state.is_compressed = decoder->codec != NULL;
    return decoder;
}

/* Streams may follow one another. Anything else after one is left unread. */
static bool start_stream(struct decoder *decoder, struct error *error) {
    if (!refill(decoder, LONGEST_HEADER, error))
        return false;
    const size_t waiting = decoder->input_size - decoder->input_at;
    if (codec_of(decoder->input + decoder->input_at, waiting) != decoder->codec) {
        decoder->state.has_trailer |= waiting > 0;
        return true;
    }
    decoder->room = BLOCK_SIZE;
    decoder->in_stream = decoder->codec->start(decoder);
    return decoder->in_stream ? ARRAY_RESERVE(decoder->output, decoder->room, error)
                              : out_of_memory(error);
}

static void end_stream(struct decoder *decoder) {
    if (decoder->in_stream)
        decoder->codec->end(decoder);
    decoder->in_stream = false;
}

/* Until the output is full, or the stream or the file ends. */
static bool decode_block(struct decoder *decoder, struct error *error) {
    while (decoder->in_stream && decoder->output.count < decoder->room) {
        if (!refill(decoder, 1, error))
            return false;
        const bool is_starved = decoder->input_at == decoder->input_size;
        const size_t before = decoder->output.count;
        errno = 0;
        const enum progress progress = decoder->codec->step(decoder);
        if (progress == DAMAGED && errno == ENOMEM)
            return out_of_memory(error);
        if (progress == DAMAGED)
            return FAIL(error, FAULT_CHECKSUM, "its %s data is damaged", decoder->codec->name);
        if (progress == TOO_WIDE)
            return FAIL(error, FAULT_MALFORMED,
                        "its %s window is too large: the most is %d GiB for xz and %d GiB for zstd",
                        decoder->codec->name, 1 << (XZ_WINDOW_LOG - 30),
                        1 << (ZSTD_WINDOW_LOG - 30));
        if (progress == NO_MEMORY)
            return out_of_memory(error);
        if (progress == GOES_ON && (!is_starved || decoder->output.count > before))
            continue;
        decoder->is_cut = progress == GOES_ON && !decoder->in_skippable_frame;
        end_stream(decoder);
    }
    return true;
}

bool decoder_read(struct decoder *decoder, const void **block, size_t *size, struct error *error) {
    if (!decoder->codec) {
        const bool ok = refill(decoder, 1, error);
        *block = decoder->input + decoder->input_at;
        *size = decoder->input_size - decoder->input_at;
        decoder->input_at = decoder->input_size;
        return ok;
    }
    for (decoder->output.count = 0; !decoder->output.count;) {
        if (decoder->is_cut)
            return FAIL(error, FAULT_TORN, "it is cut short");
        if (!decoder->in_stream && !start_stream(decoder, error))
            return false;
        if (!decoder->in_stream)
            break;
        if (!decode_block(decoder, error))
            return false;
    }
    *block = decoder->output.items;
    *size = decoder->output.count;
    return true;
}

const struct decoding_state *decoder_state(const struct decoder *decoder) {
    return &decoder->state;
}

void decoder_free(struct decoder *decoder) {
    if (!decoder)
        return;
    end_stream(decoder);
    free(decoder->output.items);
    free(decoder);
}
