/* The hashes that TensorFlow puts strings into buckets by. Trained weights depend on each bit. */
#pragma once

#include "engine/ops/draft.h"

/* FarmHash's Fingerprint64. */
uint64_t string_fingerprint(struct chars text);

/* MurmurHash64A, with TensorFlow's seed. */
uint64_t string_murmur(struct chars text);

/* One hash of two, as a feature cross takes in each feature. */
uint64_t string_chain(uint64_t hash, uint64_t word);

/* SipHash-2-4. */
uint64_t string_siphash(struct chars text, const int64_t key[2]);
