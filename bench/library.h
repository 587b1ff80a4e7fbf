#pragma once

/* Loads a peer's library from a path that the user gave. It stays loaded. */
int library_load(const char *path, void **library);
