#include "pack/plan.h"

#include "pack/imagefile/imagefile.h"

#include <string.h>

struct file {
	struct dstor_source source;
	struct pack_match match;
	const struct pack_options *options;
	bool is_encoded;
	bool is_joined;
	int folder_length;
};

static int compare_numbers(size_t a, size_t b)
{
	return (a > b) - (a < b);
}

/* Images that meet one rule in one folder are of one texture. */
static int compare_textures(const struct file *a, const struct file *b)
{
	return compare_numbers(a->is_joined, b->is_joined) ?:
	       compare_numbers((uintptr_t)a->match.rule, (uintptr_t)b->match.rule) ?:
	       compare_numbers(a->folder_length, b->folder_length) ?:
	       strncmp(a->source.name, b->source.name, a->folder_length);
}

/* Within it they go by the rule's patterns, then by the command line, then by name with 9 before 10. */
static int compare_files(const void *first, const void *second)
{
	const struct file *a = first, *b = second;

	return compare_textures(a, b) ?:
	       compare_numbers(a->match.pattern, b->match.pattern) ?:
	       compare_numbers(pack_source_input(&a->source), pack_source_input(&b->source)) ?:
	       strverscmp(a->source.name, b->source.name);
}

static int judge(struct file *file, const struct dstor_source *source, struct pack_rules *rules,
		 const struct pack_options *defaults)
{
	int r = pack_rules_match(rules, source->name, &file->match);

	if (r < 0)
		return r;
	file->source = *source;
	file->options = file->match.rule ? &file->match.rule->options : defaults;
	file->is_encoded = file->options->encode.format && imagefile_kind_of_name(source->name);
	file->is_joined = file->is_encoded && pack_options_join_images(file->options);
	file->folder_length = (int)(basename(source->name) - source->name);
	return 0;
}

static int add_item(struct pack_plan *plan, const struct file *files, size_t count, const char **paths,
		    struct dstor_source *source)
{
	struct pack_item *item = &plan->items[plan->count++];
	const char *name = files->is_joined && files->match.rule ? files->match.rule->name : NULL;

	*item = (struct pack_item){.match = files->match, .options = files->options};
	*source = files->source;
	source->data = item;
	source->options = &item->options->writer;
	if (!files->is_encoded)
		return 0;

	plan->textures++;
	item->images = paths;
	for (; item->image_count < count; item->image_count++)
		paths[item->image_count] = files[item->image_count].source.path;
	source->path = NULL;
	source->is_texture = true;
	if (name && asprintf(&item->own_name, "%.*s%s", files->folder_length, source->name, name) < 0)
		return dstor_fail(ENOMEM, "no memory for a name");
	source->name = name ? item->own_name : source->name;
	return 0;
}

/* Checked before the encoding, which may take hours. Extracting adds the extension of a texture's file. */
static int check_names(const struct pack_sources *sources)
{
	static const char *const extensions[] = {".dds", ".ktx2"};

	for (size_t i = 0; i < sources->count; i++) {
		const struct dstor_source *source = &sources->items[i];

		if (i && (source->is_texture || source[-1].is_texture) &&
		    strcmp(source[-1].name, source->name) == 0)
			return dstor_fail(EEXIST, "two assets are named '%s'", source->name);
		for (size_t e = 0; e < 2 && source->is_texture && !dstor_container_of_name(source->name);
		     e++) {
			DSTOR_CLEANUP(dstor_freep) char *name = NULL;

			if (asprintf(&name, "%s%s/", source->name, extensions[e]) < 0)
				return dstor_fail(ENOMEM, "no memory for a name");

			bool is_folder = pack_sources_have_folder(sources, name);

			*strrchr(name, '/') = '\0';
			if (is_folder || pack_sources_find(sources, name))
				return dstor_fail(EEXIST, "'%s' is the name that '%s' would be extracted to",
						  name, source->name);
		}
	}
	return 0;
}

int pack_plan_init(struct pack_plan *plan, struct pack_sources *sources, struct pack_rules *rules,
		   const struct pack_options *defaults)
{
	size_t total = sources->count;
	DSTOR_CLEANUP(dstor_freep) struct file *files = calloc(total + 1, sizeof(*files));
	int r = 0;

	plan->items = calloc(total + 1, sizeof(*plan->items));
	plan->paths = calloc(total + 1, sizeof(*plan->paths));
	if (!files || !plan->items || !plan->paths)
		return dstor_fail(ENOMEM, "no memory for %zu files", total);
	for (size_t i = 0; r >= 0 && i < total; i++)
		r = judge(&files[i], &sources->items[i], rules, defaults);
	if (r < 0)
		return r;
	qsort(files, total, sizeof(*files), compare_files);

	sources->count = 0;
	for (size_t first = 0, count; r >= 0 && first < total; first += count) {
		for (count = 1; files[first].is_joined && first + count < total; count++)
			if (compare_textures(&files[first], &files[first + count]) != 0)
				break;
		r = add_item(plan, &files[first], count, &plan->paths[first],
			     &sources->items[sources->count++]);
	}
	pack_sources_sort(sources);
	return r < 0 ? r : check_names(sources);
}

void pack_plan_deinit(struct pack_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->items[i].own_name);
	free(plan->items);
	free(plan->paths);
}
