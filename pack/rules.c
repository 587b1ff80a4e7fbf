#include "pack/rules.h"

#include "base/cli.h"
#include "base/util.h"
#include "encode/catalog.h"
#include "pack/imagefile/imagefile.h"
#include "pack/unicode.h"

#include <fnmatch.h>
#include <string.h>

enum {
	MEANINGS = DSTOR_ENCODE_SRGB | DSTOR_ENCODE_LINEAR | DSTOR_ENCODE_NORMAL_MAP,
	PATTERN_MAX = 4096,
};

static int no_memory(void)
{
	return dstor_fail(ENOMEM, "no memory for the rules");
}

/* Two stars before a slash may also stand for no folder, as they do in other tools. */
static char *extend(const char *pattern)
{
	char *extended = malloc(2 * strlen(pattern) + 1), *end = extended;

	if (!extended)
		return NULL;
	while (*pattern) {
		if (strncmp(pattern, "**/", 3) == 0) {
			end = stpcpy(end, "?(*/)");
			pattern += 3;
			continue;
		}
		if (*pattern == '(')
			*end++ = '\\';
		*end++ = *pattern++;
	}
	*end = '\0';
	return extended;
}

static int take_pattern(struct pack_pattern *pattern, const struct setting *match, const char *text)
{
	if (!text || !*text)
		return setting_fail(match, "expected a pattern such as \"*.png\", or a list of them");
	if (strlen(text) > PATTERN_MAX)
		return setting_fail(match, "a pattern has at most %d bytes", PATTERN_MAX);
	if (strchr(text, '\\'))
		return setting_fail(match, "'%.200s' has a backslash: folders are separated by /", text);

	DSTOR_CLEANUP(dstor_freep) char *composed = pack_compose(text);
	bool is_extended = strstr(text, "**/");

	*pattern = (struct pack_pattern){
		.text = text,
		.prepared = composed && is_extended ? extend(composed) : DSTOR_TAKE(composed),
		.flags = FNM_CASEFOLD | (is_extended ? FNM_EXTMATCH : 0),
	};
	return pattern->prepared ? 0 : no_memory();
}

static int take_patterns(struct pack_rule *rule, const struct setting *match)
{
	size_t count = dstor_max(1, json_array_size(match->value));
	int r = 0;

	rule->patterns = calloc(count, sizeof(*rule->patterns));
	if (!rule->patterns)
		return no_memory();
	rule->pattern_count = count;
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = take_pattern(&rule->patterns[i], match,
				 json_string_value(json_array_get(match->value, i) ?: match->value));
	return r;
}

static int take_name(struct pack_rule *rule, const struct setting *name)
{
	rule->name = json_string_value(name->value);
	if (name->value && (!rule->name || strchr(rule->name, '/') || dstor_name_check(rule->name) < 0))
		return setting_fail(name, "expected a file's name, without a folder");
	return 0;
}

static int take_option(struct pack_options *options, const struct setting *rule, size_t index)
{
	const struct setting *setting = SETTING_MEMBER(rule, pack_option_name(index));
	char digits[SETTING_DIGITS_SIZE];
	const char *text = "";
	bool is_set = true;

	if (!setting->value)
		return 0;

	int r = pack_option_is_flag(index) ? setting_boolean(setting, &is_set)
					   : setting_text(setting, digits, &text);

	if (r >= 0 && pack_option_set(options, index, is_set ? text : NULL) < 0)
		return setting_fail(setting, "%s", dstor_error_text());
	return r;
}

/* What a rule says takes the place of whatever on the command line would contradict it. */
static void make_way(struct pack_options *options, const json_t *rule)
{
	static const struct {
		const char *key;
		uint32_t clears;
	} rivals[] = {
		{"srgb", MEANINGS | DSTOR_ENCODE_SIGNED},
		{"linear", MEANINGS},
		{"normal-map", MEANINGS},
		{"signed", DSTOR_ENCODE_SRGB},
		{"cube", DSTOR_ENCODE_VOLUME},
		{"array", DSTOR_ENCODE_VOLUME},
		{"volume", DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(rivals); i++)
		if (json_is_true(json_object_get(rule, rivals[i].key)))
			options->encode.flags &= ~rivals[i].clears;
	if (json_object_get(rule, "codec")) {
		options->writer.choice.level = 0;
		options->writer.choice.zopfli = false;
	}
}

static int take_rule(struct pack_rule *rule, const struct setting *setting)
{
	const char *keys[2 + PACK_OPTION_COUNT] = {"match", "name"};

	for (size_t i = 0; i < PACK_OPTION_COUNT; i++)
		keys[2 + i] = pack_option_name(i);

	int r = setting_object(setting, keys, DSTOR_COUNT_OF(keys));

	if (r >= 0)
		r = take_patterns(rule, SETTING_MEMBER(setting, "match"));
	if (r >= 0)
		r = take_name(rule, SETTING_MEMBER(setting, "name"));
	rule->names_format = json_object_get(setting->value, "format");
	make_way(&rule->options, setting->value);
	for (size_t i = 0; r >= 0 && i < PACK_OPTION_COUNT; i++)
		r = take_option(&rule->options, setting, i);
	if (r >= 0 && pack_options_finish(&rule->options) < 0)
		return setting_fail(setting, "%s", dstor_error_text());
	if (r >= 0 && rule->name && !pack_options_join_images(&rule->options))
		return setting_fail(setting, "only a cube, an array or a volume takes a name");
	return r;
}

static int take_rules(struct pack_rules *rules, const struct pack_options *defaults)
{
	struct setting list = {.value = rules->document};
	int r = 0;

	if (json_is_object(list.value)) {
		r = setting_object(&list, (const char *const[]){"rules"}, 1);
		list = setting_member(&list, "rules");
	}
	if (r >= 0)
		r = setting_array(&list);
	if (r < 0)
		return r;
	rules->items = calloc(json_array_size(list.value) + 1, sizeof(*rules->items));
	if (!rules->items)
		return no_memory();
	rules->count = json_array_size(list.value);
	for (size_t i = 0; r >= 0 && i < rules->count; i++) {
		struct setting rule = setting_element(&list, i);

		rules->items[i].options = *defaults;
		r = take_rule(&rules->items[i], &rule);
	}
	return r;
}

int pack_rules_load(struct pack_rules *rules, const char *path, const struct pack_options *defaults)
{
	int r = setting_load_document(rules->path = path, &rules->document);

	if (r < 0)
		return r;
	r = take_rules(rules, defaults);
	return r < 0 ? dstor_fail(-r, "%s: %s", path, dstor_error_text()) : 0;
}

void pack_rules_deinit(struct pack_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		for (size_t p = 0; p < rules->items[i].pattern_count; p++)
			free(rules->items[i].patterns[p].prepared);
		free(rules->items[i].patterns);
	}
	free(rules->items);
	json_decref(rules->document);
}

static bool matches(const struct pack_pattern *pattern, const char *name)
{
	return fnmatch(pattern->prepared, strchr(pattern->text, '/') ? name : basename(name),
		       pattern->flags) == 0;
}

int pack_rules_match(struct pack_rules *rules, const char *name, struct pack_match *out)
{
	DSTOR_CLEANUP(dstor_freep) char *composed = pack_compose(name);

	if (!composed)
		return no_memory();
	*out = (struct pack_match){0};
	for (size_t i = 0; i < rules->count; i++) {
		struct pack_rule *rule = &rules->items[i];

		for (size_t p = 0; p < rule->pattern_count; p++) {
			if (matches(&rule->patterns[p], composed)) {
				rule->was_met = true;
				rule->was_met_by_image |= imagefile_kind_of_name(name) != 0;
				*out = (struct pack_match){rule, p};
				return 0;
			}
		}
	}
	return 0;
}

void pack_rules_warn_of_idle(const struct pack_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct pack_rule *rule = &rules->items[i];
		const char *pattern = rule->patterns->text, *format = rule->options.encode.format;

		if (!rule->was_met)
			dstor_cli_message("%s: no asset met the rule for %s", rules->path, pattern);
		else if (rule->names_format && format && !rule->was_met_by_image)
			dstor_cli_message(
				"%s: the rule for %s encodes nothing: only PNG, JPEG, TIFF, TGA, HDR and "
				"OpenEXR files are encoded",
				rules->path, pattern);
		else if (!rule->names_format && !format && rule->was_met_by_image &&
			 pack_options_say_how_to_encode(&rule->options))
			dstor_cli_message("%s: the rule for %s has no format, so its images stay files",
					  rules->path, pattern);
	}
}
