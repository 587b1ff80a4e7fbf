/* The file of --rules: options by name pattern. An asset meets the first rule that matches it. */
#pragma once

#include "base/setting.h"
#include "pack/options.h"

struct pack_pattern {
	const char *text; /* as the file has it */
	char *prepared;	  /* for fnmatch() */
	int flags;
};

struct pack_rule {
	struct pack_pattern *patterns;
	size_t pattern_count;
	const char *name;	     /* of the texture that it joins images into, or NULL */
	struct pack_options options; /* the command line's, and then its own */
	bool names_format;
	bool was_met, was_met_by_image;
};

struct pack_rules {
	const char *path;
	json_t *document;
	struct pack_rule *items;
	size_t count;
};

struct pack_match {
	struct pack_rule *rule; /* NULL if none matches */
	size_t pattern;		/* the first of that rule's which does */
};

/* @rules starts as all zero, which is also no rules. Call deinit whether this succeeds or not. */
int pack_rules_load(struct pack_rules *rules, const char *path, const struct pack_options *defaults);
void pack_rules_deinit(struct pack_rules *rules);

/* Case and Unicode's normal forms make no difference. */
int pack_rules_match(struct pack_rules *rules, const char *name, struct pack_match *out);

/* Names each rule that nothing has met, or that leaves its images unencoded, since that is usually a slip. */
void pack_rules_warn_of_idle(const struct pack_rules *rules);
