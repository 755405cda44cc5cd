/*
 * citus.h
 *	  What we need to know of Citus, from its catalogs.
 */
#ifndef SNOWFLAKE_CITUS_H
#define SNOWFLAKE_CITUS_H

#define NOT_CITUS (-1)
#define CITUS_COORDINATOR 0

extern void citus_init(void);
extern int32 citus_group_id(void);
extern bool citus_has_relation(Oid relid);
extern bool citus_distributes_function(Oid function);

static inline bool
citus_is_installed(void)
{
	return citus_group_id() != NOT_CITUS;
}

static inline bool
citus_is_worker(void)
{
	return citus_group_id() > CITUS_COORDINATOR;
}

#endif /* SNOWFLAKE_CITUS_H */
