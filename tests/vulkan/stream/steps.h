/* What the tests do with a scene whose references are all streamed. */
#pragma once

#include "tests/vulkan/stream/scene.h"

extern uint32_t ids[REFERENCES];

/* Loads and adds them, and waits for their tails. */
void add_all(const struct recipe *recipes, bool repeats);

/* With frames still in flight that sample them. */
void remove_all(void);

/* At a square of each texture, from @from to @from + @span, and at levels below @levels. */
void aim(float from, float span, uint32_t levels);
void aim_all(struct probe probe);

void run_frames(unsigned count);
