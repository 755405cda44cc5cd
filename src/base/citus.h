/*
 * citus.h
 *	  What we need to know of Citus, from its catalogs.
 */
#ifndef SNOWFLAKE_CITUS_H
#define SNOWFLAKE_CITUS_H

typedef enum CitusRole
{
	CITUS_ABSENT,
	CITUS_COORDINATOR,
	CITUS_WORKER,
} CitusRole;

typedef struct CitusNode
{
	CitusRole role;
	int32 group_id; /* only this node and its standbys have it; -1 if not known */
	bool has_unsynced_worker; /* does it list a worker that has no metadata? */
} CitusNode;

extern void citus_init(void);
extern const CitusNode *citus_node(void);
extern bool citus_has_relation(Oid relid);
extern bool citus_distributes(Oid class, Oid object);

static inline bool
citus_is_installed(void)
{
	return citus_node()->role != CITUS_ABSENT;
}

static inline bool
citus_is_worker(void)
{
	return citus_node()->role == CITUS_WORKER;
}

#endif /* SNOWFLAKE_CITUS_H */
