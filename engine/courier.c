#include "engine/courier.h"

#include "base/thread.h"
#include "engine/feed.h"
#include "engine/peer.h"
#include "engine/reader.h"

static const struct dstor_amounts thread_charge = {{[DSTOR_QUOTA_THREADS] = 1}};

void dstor_couriers_init(struct dstor_couriers *couriers)
{
	*couriers = (struct dstor_couriers){0};
	pthread_cond_init(&couriers->called, NULL);
	dstor_list_init(&couriers->errands);
}

void dstor_couriers_deinit(struct dstor_couriers *couriers)
{
	pthread_cond_destroy(&couriers->called);
}

void dstor_couriers_send(struct dstor_couriers *couriers, struct dstor_span *span)
{
	couriers->spans++;
	dstor_list_append(&couriers->errands, &span->link);
	pthread_cond_signal(&couriers->called);
}

/* NULL once they are stopping. */
static struct dstor_span *await_errand(struct dstor_peer *peer)
{
	struct dstor_couriers *couriers = &peer->couriers;

	pthread_mutex_lock(&peer->engine->lock);
	while (!couriers->stopping && dstor_list_is_empty(&couriers->errands))
		pthread_cond_wait(&couriers->called, &peer->engine->lock);

	struct dstor_span *span = DSTOR_LIST_FIRST(&couriers->errands, struct dstor_span, link);

	if (span)
		dstor_list_remove(&span->link);
	pthread_mutex_unlock(&peer->engine->lock);
	return span;
}

static void read_span(struct dstor_span *span)
{
	struct dstor_reader reader;
	struct dstor_io *io = NULL;

	span->error = dstor_io_pread.create(NULL, &io);
	if (span->error)
		return;
	span->error = dstor_lease_map(&span->lease);
	dstor_reader_init(&reader, io);
	dstor_reader_add(&reader, span, dstor_now_ns());
	while (dstor_list_is_empty(&reader.ready))
		dstor_reader_advance(&reader, DSTOR_IO_WAIT);
	dstor_list_remove(&span->link);
	io->ops->destroy(io);
}

static void *run(void *argument)
{
	struct dstor_peer *peer = argument;
	struct dstor_engine *engine = peer->engine;

	for (struct dstor_span *span; (span = await_errand(peer));) {
		read_span(span);
		pthread_mutex_lock(&engine->lock);
		dstor_list_append(
			&engine->crews[span->realtime ? DSTOR_CREW_REALTIME : DSTOR_CREW_ORDINARY].arrived,
			&span->link);
		dstor_publish_and_unlock(engine);
	}
	return NULL;
}

int dstor_couriers_start(struct dstor_peer *peer)
{
	struct dstor_couriers *couriers = &peer->couriers;
	int r = 0;

	while (couriers->count < DSTOR_COURIERS && (r = dstor_peer_charge(peer, &thread_charge)) == 0) {
		r = dstor_thread_start(&couriers->threads[couriers->count], "dstor-courier", run, peer);
		if (r < 0) {
			dstor_peer_refund(peer, &thread_charge);
			break;
		}
		couriers->count++;
	}
	return couriers->count ? 0 : r;
}

void dstor_couriers_stop(struct dstor_peer *peer)
{
	struct dstor_couriers *couriers = &peer->couriers;

	pthread_mutex_lock(&peer->engine->lock);
	couriers->stopping = true;
	pthread_cond_broadcast(&couriers->called);
	pthread_mutex_unlock(&peer->engine->lock);

	while (couriers->count) {
		pthread_join(couriers->threads[--couriers->count], NULL);
		dstor_peer_refund(peer, &thread_charge);
	}
}
