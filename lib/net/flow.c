/* Move a stream's bytes between a socket and its window. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/net/flow.h"

bool
flow_can_read(const struct flow *flow)
{
	return flow->fd >= 0 && !flow->read_ended &&
	    flow->in_flight < FLOW_WINDOW;
}

bool
flow_read(struct flow *flow, char space[static FLOW_CHUNK], struct str *bytes)
{
	size_t room = FLOW_WINDOW - flow->in_flight;
	ssize_t count;

	if (!flow_can_read(flow))
		return false;
	count = read(flow->fd, space, room < FLOW_CHUNK ? room : FLOW_CHUNK);
	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	if (count < 0)
		flow->broken = true;
	flow->read_ended = count <= 0;
	*bytes = (struct str){ space, count > 0 ? (size_t)count : 0 };
	flow->in_flight += bytes->len;
	return true;
}

size_t
flow_write(struct flow *flow)
{
	size_t credit;

	if (flow->pending.len > 0 && !flow->broken) {
		ssize_t count = send(flow->fd, flow->pending.ptr,
		    flow->pending.len, MSG_NOSIGNAL);

		if (count >= 0)
			buf_consume(&flow->pending, (size_t)count);
		else if (errno != EAGAIN && errno != EINTR)
			flow->broken = true;
	}
	if (flow->broken) {
		buf_free(&flow->pending);
		return 0;
	}
	if (flow->pending.len == 0 && flow->peer_ended && !flow->write_ended) {
		shutdown(flow->fd, SHUT_WR);
		flow->write_ended = true;
	}

	/* Small credits are saved up; the sender still has most of a window. */
	if (flow->owed < flow->pending.len + FLOW_WINDOW / 4)
		return 0;
	credit = flow->owed - flow->pending.len;
	flow->owed -= credit;
	return credit;
}

bool
flow_take_data(struct flow *flow, struct str bytes)
{
	if (flow->peer_ended || bytes.len > FLOW_WINDOW - flow->owed)
		return false;
	flow->peer_ended = bytes.len == 0;
	flow->owed += bytes.len;
	buf_add_str(&flow->pending, bytes);
	return true;
}

bool
flow_take_credit(struct flow *flow, uint64_t count)
{
	if (count > flow->in_flight)
		return false;
	flow->in_flight -= (size_t)count;
	return true;
}

bool
flow_finished(const struct flow *flow)
{
	return flow->read_ended && (flow->write_ended || flow->broken);
}

void
flow_close(struct flow *flow)
{
	if (flow->fd >= 0)
		close(flow->fd);
	flow->fd = -1;
	buf_free(&flow->pending);
}
