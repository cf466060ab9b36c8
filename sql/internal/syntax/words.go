package syntax

import "strings"

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

const niladicWords = "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP"

var (
	// niladic functions need no parentheses.
	niladic = setOf(niladicWords)
	// reserved words are names only in backquotes or after a dot. Any other keyword is known by
	// its place, or by what follows it.
	reserved = setOf(`ALL AND ARRAY AS BETWEEN CASE DISTINCT ELSE EXCEPT FALSE FROM GROUP HAVING IN INTERSECT IS JOIN
		LIKE NOT NULL ON OR ORDER SELECT TABLE THEN TRUE UNION UNKNOWN VALUES WHEN WHERE WITH ` + niladicWords)
	// needsAs has the other words that can follow a table or an item, and so are aliases only after AS.
	needsAs = setOf(`CREATE CROSS END FETCH FOR FULL ILIKE INNER INSERT INTO LATERAL LEFT LIMIT MATCH_RECOGNIZE MINUS NATURAL
		OFFSET OUTER PARTITION PIVOT QUALIFY RIGHT TABLESAMPLE UNPIVOT USING WINDOW`)
	// followsQuery has what can come after a query in parentheses, within a larger one.
	followsQuery = setOf(") UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET FETCH")

	operatorWords = strings.Fields("AND BETWEEN LIKE NOT OVERLAPS SIMILAR")
	// aliasLookalikes are taken for aliases when they are misspelt.
	aliasLookalikes = append(strings.Fields(`FROM WHERE GROUP HAVING WINDOW ORDER LIMIT OFFSET FETCH UNION INTERSECT EXCEPT
		JOIN INNER LEFT RIGHT FULL CROSS NATURAL USING OVER FILTER`), operatorWords...)
)

// refusals say why a token that was not expected has no place anywhere.
var refusals = map[string]string{
	"MATCH_RECOGNIZE": "MATCH_RECOGNIZE is not supported: the package processor/patterns matches patterns in Go",
	"TABLESAMPLE":     "TABLESAMPLE is not supported: filter with WHERE, as in MOD(id, 10) = 0",
	"PIVOT":           "PIVOT is not supported: write an aggregate with FILTER (WHERE …) for each column",
	"UNPIVOT":         "UNPIVOT is not supported: write a SELECT for each column, with UNION ALL between them",
	"PARTITIONED":     "PARTITIONED BY is not supported: remove it, as a topic is partitioned by its records' keys",
	"DISTRIBUTED":     "DISTRIBUTED BY is not supported: remove it, as a topic is partitioned by its records' keys",
	"MINUS":           "MINUS is not supported: write EXCEPT",
	"ILIKE":           "ILIKE is not supported: write LOWER(a) LIKE LOWER(b)",
	"COLLATE":         "COLLATE is not supported: text is compared by its code points",
	"?":               "the parameter ? is not supported: write its value",
	"::":              ":: is not supported: write CAST(value AS type)",
	"==":              "== is not supported: write =",
	"=>":              "named arguments are only for TUMBLE, HOP, CUMULATE and SESSION: give these in order",
}

const (
	onlyAppends = "a table is changed only by INSERT INTO"
	noCatalog   = "there is no catalog, and a file has just what it creates"
	useDescribe = "`weir describe` shows a file's plan and its columns"
	noModules   = "functions are built in, or come from the Go program"
	noJobs      = "`weir run` runs a file, and `weir status` shows how it is doing"
)

// otherStatements has the first words of those that are refused, with the reason or the fix.
var otherStatements = map[string]string{
	"UPDATE": onlyAppends, "DELETE": onlyAppends, "MERGE": onlyAppends, "TRUNCATE": onlyAppends, "UPSERT": onlyAppends,
	"DROP": noCatalog, "USE": noCatalog, "SHOW": noCatalog, "ANALYZE": noCatalog, "CALL": noCatalog,
	"EXPLAIN": useDescribe, "DESCRIBE": useDescribe, "DESC": useDescribe,
	"LOAD": noModules, "UNLOAD": noModules, "ADD": noModules, "REMOVE": noModules,
	"COMPILE": noJobs, "STOP": noJobs,
	"ALTER": "edit the CREATE statement", "REPLACE": "write CREATE TABLE, and then INSERT INTO", "RESET": "remove the SET statement",
}

// otherObjects has what CREATE refuses to make.
var otherObjects = map[string]string{
	"CATALOG": noCatalog, "DATABASE": noCatalog, "SCHEMA": noCatalog,
	"MODEL":        "call the model from a function of the Go program",
	"INDEX":        "a query keeps the state that it needs",
	"MATERIALIZED": "write CREATE TABLE, and then INSERT INTO",
}
