/* An intrusive circular list. The head is a link too, and a link in no list points at itself. */
#pragma once

#include "base/util.h"

struct dstor_list {
	struct dstor_list *next;
	struct dstor_list *previous;
};

static inline void dstor_list_init(struct dstor_list *list)
{
	list->next = list;
	list->previous = list;
}

static inline bool dstor_list_is_empty(const struct dstor_list *list)
{
	return list->next == list;
}

static inline void dstor_list_append(struct dstor_list *list, struct dstor_list *link)
{
	link->next = list;
	link->previous = list->previous;
	list->previous->next = link;
	list->previous = link;
}

static inline void dstor_list_prepend(struct dstor_list *list, struct dstor_list *link)
{
	dstor_list_append(list->next, link);
}

static inline void dstor_list_remove(struct dstor_list *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	dstor_list_init(link);
}

/* Takes @link out of its list, if any, and appends it to @list. */
static inline void dstor_list_move(struct dstor_list *list, struct dstor_list *link)
{
	dstor_list_remove(link);
	dstor_list_append(list, link);
}

/* Moves all of @other, in its order, to the front of @list. */
static inline void dstor_list_splice_front(struct dstor_list *list, struct dstor_list *other)
{
	if (dstor_list_is_empty(other))
		return;
	other->previous->next = list->next;
	list->next->previous = other->previous;
	other->next->previous = list;
	list->next = other->next;
	dstor_list_init(other);
}

static inline void *dstor_list_item(const struct dstor_list *list, struct dstor_list *link, size_t offset)
{
	return link == list ? NULL : (char *)link - offset;
}

/* NULL for an empty list. */
#define DSTOR_LIST_FIRST(list, type, member) \
	((type *)dstor_list_item(list, (list)->next, offsetof(type, member)))

#define DSTOR_LIST_NEXT(list, item, member) \
	((__typeof__(item))dstor_list_item(list, (item)->member.next, offsetof(__typeof__(*(item)), member)))

/* The body may remove or free @item. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define DSTOR_LIST_FOR_EACH(type, item, list, member)                         \
	for (type *item = DSTOR_LIST_FIRST(list, type, member), *item##_next; \
	     item && (item##_next = DSTOR_LIST_NEXT(list, item, member), true); item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
