/* One file's streams, packed in each way, decoded and checked. */
#pragma once

#include "bench/codec/tally.h"

/* The threads' choosers and the decoders, which serve all files. */
struct trial;

/* @reference is borrowed, and may be NULL. */
int trial_new(enum dstor_simd level, struct reference *reference, struct trial **out);
void trial_free(struct trial *trial);
DSTOR_DEFINE_CLEANUP(struct trial *, trial_free)

/* Copies @input. */
int trial_add_stream(struct trial *trial, const struct dstor_choice_input *input);

/* Fills in @sums for the added streams, and drops them. Those of SET_MIPS are not timed when decoded. */
int trial_run(struct trial *trial, enum set set, unsigned rounds, struct sums *sums);
