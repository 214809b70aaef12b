import { BitcensusError } from "../base/errors.ts";
import type { SqlSession } from "./sql.ts";

/** Each GRANT that the live table or its columns carry, for its replacement. */
const GRANTS = `
  SELECT format('GRANT %s %s ON address_stats TO %s %s', privilege_type, columns,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) AS statement
  FROM (SELECT '' AS columns, relacl AS acl FROM pg_class WHERE oid = 'address_stats'::regclass
        UNION ALL
        SELECT format('(%I)', attname), attacl FROM pg_attribute
        WHERE attrelid = 'address_stats'::regclass AND NOT attisdropped) AS granted, aclexplode(acl)`;

const DEPENDENT_RELATIONS = `
  SELECT * FROM pg_class WHERE oid IN (
    SELECT ev_class FROM pg_rewrite JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
    WHERE refobjid = 'address_stats'::regclass AND ev_class <> refobjid)`;

/** A view follows a renamed table, so each is defined again once the name means the new one. */
const VIEWS = `
  SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', oid::regclass,
                'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid)) AS statement
  FROM (${DEPENDENT_RELATIONS}) AS views`;

const OWNER = `
  SELECT format('ALTER TABLE address_stats OWNER TO %s', relowner::regrole) AS statement
  FROM pg_class WHERE oid = 'address_stats'::regclass`;

const OBSTACLES = `
  SELECT format('this user does not own %s', oid::regclass) AS obstacle FROM pg_class
  WHERE (oid = 'address_stats'::regclass OR oid IN (SELECT oid FROM (${DEPENDENT_RELATIONS}) AS views))
    AND NOT pg_has_role(relowner, 'USAGE')
  UNION ALL SELECT format('this user may not create tables in the schema %s', relnamespace::regnamespace) FROM pg_class
  WHERE oid = 'address_stats'::regclass AND NOT has_schema_privilege(relnamespace, 'CREATE')
  UNION ALL SELECT format('the materialized view %s depends on it', oid::regclass)
  FROM (${DEPENDENT_RELATIONS}) AS views WHERE relkind <> 'v'
  UNION ALL SELECT format('a foreign key of %s points to it', conrelid::regclass) FROM pg_constraint
  WHERE confrelid = 'address_stats'::regclass
  UNION ALL SELECT format('its added column %I would be lost', attname) FROM pg_attribute
  WHERE attrelid = 'address_stats'::regclass AND attnum > 0 AND NOT attisdropped
    AND attname <> ALL (string_to_array($1, ','))`;

export async function checkSwappable(session: SqlSession, columns: readonly string[]): Promise<void> {
  const obstacles = await session.query<{ obstacle: string }>(OBSTACLES, [columns.join(",")]);
  if (obstacles.length === 0) return;
  throw new BitcensusError(
    `A full build could not replace address_stats: ${obstacles.map((row) => row.obstacle).join("; ")}. ` +
      "Change that, or build beside it with --db-schema",
  );
}

/** Puts `replacement` in the place of `address_stats`, with its owner, grants and views. Call it in a transaction. */
export async function swapIn(session: SqlSession, replacement: string, columns: readonly string[]): Promise<void> {
  await session.query("LOCK TABLE address_stats IN ACCESS EXCLUSIVE MODE");
  await checkSwappable(session, columns);
  const carried = await session.query<{ statement: string }>(`(${OWNER}) UNION ALL (${GRANTS}) UNION ALL (${VIEWS})`);
  await session.query("ALTER TABLE address_stats RENAME TO address_stats_replaced");
  await session.query(`ALTER TABLE ${replacement} RENAME TO address_stats`);
  for (const { statement } of carried) await session.query(statement);
  await session.query("DROP TABLE address_stats_replaced");
  await session.query(`ALTER INDEX ${replacement}_pkey RENAME TO address_stats_pkey`);
}
