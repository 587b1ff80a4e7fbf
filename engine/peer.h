/* A connection's life and its messages. Only its own thread calls these. */
#pragma once

#include "engine/core.h"
#include "proto/message.h"

/* ---- peer.c ---- */

/* Begins nothing more, and releases every handle. Requests that have begun keep what they use. */
void dstor_peer_close(struct dstor_peer *peer);

int dstor_peer_charge(struct dstor_peer *peer, const struct dstor_amounts *amounts);
void dstor_peer_refund(struct dstor_peer *peer, const struct dstor_amounts *amounts);

/* Owns @object and the @charge that was made for it, even on failure. */
int dstor_peer_add(struct dstor_peer *peer, struct dstor_object *object, uint64_t handle,
		   const struct dstor_amounts *charge);

/* With the lock. */
void dstor_peer_release(struct dstor_peer *peer, struct dstor_object *object);

/* ---- answer.c ---- */

/* Answers one message. A hang-up or a broken protocol closes the peer. */
void dstor_peer_receive(struct dstor_peer *peer);

/* Populates a little more of a new region, and answers its message once all of it is done. */
void dstor_peer_populate(struct dstor_region *region);
