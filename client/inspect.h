/* What the folders above may know of a handle, beyond <dstor/dstor.h>. */
#pragma once

#include <dstor/dstor.h>

uint32_t dstor_queue_capacity(const struct dstor_queue *queue);
uint32_t dstor_queue_flags(const struct dstor_queue *queue);

/* Borrowed, and usually open with O_DIRECT. */
int dstor_file_fd(const struct dstor_file *file);
