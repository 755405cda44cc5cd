/*
 * compat.c
 *	  The parts of compat.h that are too long to be inline.
 */
#include "postgres.h"

#include "storage/dsm.h"
#include "storage/fd.h"

#include "base/compat.h"

#if PG_VERSION_NUM < 160000

/*
 * These servers throw for an unknown time zone, where later ones return a
 * code.  The decoder holds no resources, so the error can simply be dropped.
 */
int
DecodeDateTimeSoftly(char **field, int *ftype, int nf, int *dtype,
					 struct pg_tm *tm, fsec_t *fsec, int *tzp)
{
	MemoryContext context = CurrentMemoryContext;
	volatile int result = DTERR_BAD_FORMAT;

	PG_TRY();
	{
		result = DecodeDateTime(field, ftype, nf, dtype, tm, fsec, tzp);
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();

	return result;
}

#else

int
DecodeDateTimeSoftly(char **field, int *ftype, int nf, int *dtype,
					 struct pg_tm *tm, fsec_t *fsec, int *tzp)
{
	DateTimeErrorExtra extra;

	return DecodeDateTime(field, ftype, nf, dtype, tm, fsec, tzp, &extra);
}

#endif /* PG_VERSION_NUM < 160000 */

#if PG_VERSION_NUM < 170000

/*
 * These servers have no registry of segments.  Their spare shared memory is no
 * place for one, since a lock table that overflows takes all of it for good.
 * So a small file holds the segment's handle, in a folder that backups skip.
 *
 * The file outlives a restart, and another segment may then get that handle.
 * Ours therefore starts with its name.
 */
#define SEGMENT_HEADER_SIZE NAMEDATALEN

static dsm_segment *
attach_named_segment(const char *path, const char *name, size_t size)
{
	FILE *file = AllocateFile(path, PG_BINARY_R);
	dsm_handle handle;
	dsm_segment *segment = NULL;

	if (file == NULL && errno == ENOENT)
		return NULL;
	if (file == NULL)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not open file \"%s\": %m", path)));

	if (fread(&handle, sizeof(handle), 1, file) == 1 &&
		dsm_find_mapping(handle) == NULL)
		segment = dsm_attach(handle);
	FreeFile(file);

	if (segment != NULL &&
		(dsm_segment_map_length(segment) < SEGMENT_HEADER_SIZE + size ||
		 strcmp(dsm_segment_address(segment), name) != 0))
	{
		dsm_detach(segment);
		return NULL;
	}
	return segment;
}

static dsm_segment *
create_named_segment(const char *path, const char *name, size_t size,
					 void (*init)(void *ptr))
{
	dsm_segment *segment = dsm_create(SEGMENT_HEADER_SIZE + size, 0);
	dsm_handle handle = dsm_segment_handle(segment);
	char *address = dsm_segment_address(segment);
	FILE *file;

	strlcpy(address, name, SEGMENT_HEADER_SIZE);
	if (init != NULL)
		init(address + SEGMENT_HEADER_SIZE);

	file = AllocateFile(path, PG_BINARY_W);
	if (file == NULL || fwrite(&handle, sizeof(handle), 1, file) != 1 ||
		FreeFile(file) != 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not write file \"%s\": %m", path)));

	dsm_pin_segment(segment);
	return segment;
}

#undef GetNamedDSMSegment

void *
GetNamedDSMSegment(const char *name, size_t size, void (*init)(void *ptr),
				   bool *found)
{
	char *path = psprintf("%s/%s", PG_DYNSHMEM_DIR, name);
	dsm_segment *segment;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	segment = attach_named_segment(path, name, size);
	*found = segment != NULL;
	if (!*found)
		segment = create_named_segment(path, name, size, init);
	dsm_pin_mapping(segment);
	LWLockRelease(AddinShmemInitLock);

	return (char *) dsm_segment_address(segment) + SEGMENT_HEADER_SIZE;
}

#endif /* PG_VERSION_NUM < 170000 */
