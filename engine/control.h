/* The control thread: answers every connection's messages, and frees what nothing uses any more. */
#pragma once

/* @argument is the engine. Returns once that is closing and its last peer has gone. */
void *dstor_control_run(void *argument);
