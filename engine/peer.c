#include "engine/peer.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/thread.h"
#include "engine/feed.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

/* Its socket, its notice socket and its kick. */
static const struct dstor_amounts connection_charge = {
	{[DSTOR_QUOTA_CONNECTIONS] = 1, [DSTOR_QUOTA_THREADS] = 1, [DSTOR_QUOTA_DESCRIPTORS] = 3}};

int dstor_peer_charge(struct dstor_peer *peer, const struct dstor_amounts *amounts)
{
	DSTOR_LOCKED(&peer->engine->lock);

	return dstor_account_charge(peer->account, amounts);
}

void dstor_peer_refund(struct dstor_peer *peer, const struct dstor_amounts *amounts)
{
	DSTOR_LOCKED(&peer->engine->lock);

	dstor_account_refund(peer->account, amounts);
}

/* ---- Objects ---- */

int dstor_peer_add(struct dstor_peer *peer, struct dstor_object *object, uint64_t handle,
		   const struct dstor_amounts *charge)
{
	DSTOR_LOCKED(&peer->engine->lock);

	object->handle = handle;
	object->peer = peer;
	object->references = 1;
	object->charge = *charge;
	dstor_list_append(&peer->objects, &object->link);

	int r = dstor_table_insert(&peer->table, object);

	if (r < 0)
		dstor_object_unref(object);
	else if (object->kind == DSTOR_OBJECT_FEED &&
		 (r = dstor_feed_attach((struct dstor_feed *)object)) < 0)
		dstor_peer_release(peer, object);
	return r;
}

void dstor_peer_release(struct dstor_peer *peer, struct dstor_object *object)
{
	if (object->kind == DSTOR_OBJECT_FEED)
		dstor_feed_abandon((struct dstor_feed *)object);
	dstor_table_remove(&peer->table, object);
	dstor_object_unref(object);
}

static void object_free(struct dstor_object *object)
{
	if (object->kind == DSTOR_OBJECT_SOURCE)
		dstor_source_free((struct dstor_source_file *)object);
	else if (object->kind == DSTOR_OBJECT_REGION)
		dstor_region_free((struct dstor_region *)object);
	else
		dstor_feed_free((struct dstor_feed *)object);
}

/* True while the peer has objects. */
static bool collect_garbage(struct dstor_peer *peer)
{
	struct dstor_list garbage;

	dstor_list_init(&garbage);
	pthread_mutex_lock(&peer->engine->lock);
	dstor_list_splice_front(&garbage, &peer->garbage);
	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &garbage, link)
		if (object->kind == DSTOR_OBJECT_FEED)
			dstor_feed_detach((struct dstor_feed *)object);

	bool any_left = !dstor_list_is_empty(&peer->objects);

	pthread_mutex_unlock(&peer->engine->lock);

	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &garbage, link) {
		struct dstor_amounts charge = object->charge;

		object_free(object);
		dstor_peer_refund(peer, &charge);
	}
	return any_left;
}

/* ---- The thread ---- */

void dstor_peer_close(struct dstor_peer *peer)
{
	if (peer->closed)
		return;
	shutdown(peer->socket, SHUT_RDWR);

	pthread_mutex_lock(&peer->engine->lock);
	peer->closed = true;
	for (uint32_t i = 0; i < peer->table.size; i++)
		if (peer->table.objects[i])
			dstor_peer_release(peer, peer->table.objects[i]);
	dstor_publish_and_unlock(peer->engine);
}

/* Long jobs go in steps, so that messages and the other users get their turns between them. */
static bool take_steps(struct dstor_peer *peer)
{
	DSTOR_LIST_FOR_EACH(struct dstor_feed, feed, &peer->nudged_feeds, nudged_link) {
		pthread_mutex_lock(&peer->engine->lock);
		if (!dstor_feed_steer_some(feed))
			dstor_list_remove(&feed->nudged_link);
		dstor_publish_and_unlock(peer->engine);
	}
	DSTOR_LIST_FOR_EACH(struct dstor_region, region, &peer->populating, populating_link)
		dstor_peer_populate(region);
	return !dstor_list_is_empty(&peer->nudged_feeds) || !dstor_list_is_empty(&peer->populating);
}

static void serve(struct dstor_peer *peer)
{
	bool steps_left = false;

	while (collect_garbage(peer) || !peer->closed) {
		struct pollfd events[] = {{peer->closed ? -1 : peer->socket, POLLIN, 0},
					  {peer->kick, POLLIN, 0}};

		poll(events, DSTOR_COUNT_OF(events), steps_left ? 0 : -1);
		if (events[0].revents)
			dstor_peer_receive(peer);
		if (events[1].revents)
			eventfd_read(peer->kick, &(eventfd_t){0});
		steps_left = take_steps(peer);
	}
}

static void peer_free(struct dstor_peer *peer)
{
	dstor_couriers_deinit(&peer->couriers);
	dstor_closep(&peer->notice_socket);
	dstor_closep(&peer->kick);
	free(peer->table.objects);
	free(peer->name);
	free(peer);
}

/* Without it the client would take us for dead, and wait for the drain pipe for as long as we live. */
static void send_last_notice(const struct dstor_peer *peer, enum dstor_notice notice)
{
	const int pause_ms = 10;

	while (peer->notice_socket >= 0 && !dstor_notice_send(peer->notice_socket, notice))
		poll(NULL, 0, pause_ms);
}

static void *run(void *argument)
{
	struct dstor_peer *peer = argument;
	struct dstor_engine *engine = peer->engine;

	/* This also waits for dstor_engine_serve() to be done with the peer. */
	pthread_mutex_lock(&engine->lock);
	pthread_mutex_unlock(&engine->lock);
	serve(peer);
	dstor_couriers_stop(peer);

	pthread_mutex_lock(&engine->lock);
	int socket = dstor_take_fd(&peer->socket);
	enum dstor_notice notice = peer->dismissed ? DSTOR_NOTICE_DISMISSED : DSTOR_NOTICE_FINISHED;
	pthread_mutex_unlock(&engine->lock);

	/* It may hold descriptors that were never received, and whose closing hangs. */
	close(socket);

	pthread_mutex_lock(&engine->lock);
	pthread_t previous = engine->last_left;
	bool joins = engine->any_left;

	engine->last_left = pthread_self();
	engine->any_left = true;
	dstor_totals_add(&engine->past, &peer->past);
	dstor_account_refund(peer->account, &connection_charge);
	dstor_list_remove(&peer->link);
	pthread_cond_signal(&engine->peer_left);
	pthread_mutex_unlock(&engine->lock);

	/* After the refund, so that a client that has disconnected can connect again at once. */
	send_last_notice(peer, notice);
	peer_free(peer);
	if (joins)
		pthread_join(previous, NULL);
	return NULL;
}

static int start(struct dstor_engine *engine, struct dstor_account *account, int socket, pid_t pid)
{
	struct dstor_peer *peer = malloc(sizeof(*peer));

	if (!peer)
		return dstor_fail(ENOMEM, "out of memory");
	*peer = (struct dstor_peer){.engine = engine,
				    .pid = pid,
				    .uid = account->uid,
				    .account = account,
				    .socket = socket,
				    .notice_socket = -1,
				    .staging.user = account};
	dstor_list_init(&peer->objects);
	dstor_list_init(&peer->garbage);
	dstor_list_init(&peer->held_feeds);
	dstor_list_init(&peer->populating);
	dstor_list_init(&peer->nudged_feeds);
	dstor_couriers_init(&peer->couriers);
	peer->kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	DSTOR_LOCKED(&engine->lock);
	int r = peer->kick < 0 ? dstor_fail_errno("cannot serve another connection")
			       : dstor_thread_start(&peer->thread, "dstor-peer", run, peer);

	if (r < 0) {
		peer_free(peer);
		return r;
	}
	peer->id = ++engine->last_id;
	dstor_list_append(&engine->peers, &peer->link);
	return 0;
}

static int admit(struct dstor_engine *engine, int socket)
{
	struct dstor_account *account = NULL;
	struct ucred identity;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &identity, &(socklen_t){sizeof(identity)}) < 0)
		return dstor_fail_errno("cannot identify the client");

	pthread_mutex_lock(&engine->lock);
	int r = dstor_ledger_admit(&engine->ledger, identity.uid, &connection_charge, &account);
	pthread_mutex_unlock(&engine->lock);

	if (r == 0 && (r = start(engine, account, socket, identity.pid)) < 0) {
		DSTOR_LOCKED(&engine->lock);

		dstor_account_refund(account, &connection_charge);
	}
	return r;
}

int dstor_engine_serve(struct dstor_engine *engine, int socket)
{
	int r = admit(engine, socket);

	if (r < 0)
		dstor_refuse(socket, r);
	return r;
}
