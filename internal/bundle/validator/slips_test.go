package validator_test

const (
	day       = "data/keepers/day.yml"
	otters    = "data/pens/otters.yml"
	sign      = "resources/signs/otters.yml"
	pond      = "schemas/zoo/pond-1.yml"
	typesFile = "graphql-schemas/schema.yml"
)

// zooSlips are changes to testdata/zoo.txtar.
var zooSlips = []slip{
	{name: "none"},

	// A datafile and its schema.
	{name: "a misspelt field", edits: []edit{{otters, "fixtures:", "fixture:"}}, want: []string{
		otters + `:13 unknown-field unknown field "fixture"; did you mean "fixtures"? The valid ones are: $schema, diets, fixtures, head, keepers, map, name, neighbours, notes, shifts`,
	}},
	{name: "a misspelt required field is one fault", edits: []edit{{day, "name:", "namw:"}}, want: []string{
		day + `:2 unknown-field unknown field "namw"; did you mean "name"?`,
	}},
	{name: "a missing field", edits: []edit{{day, "name: day\n", ""}}, want: []string{day + `:1 missing-field the field "name" is missing`}},
	{name: "one of several fields missing", edits: []edit{{day, "phone: \"1\"\n", ""}}, want: []string{
		day + `:1 missing-field one of these fields is needed: pager, phone`,
	}},
	{name: "one of several fields misspelt", edits: []edit{{day, "phone:", "phon:"}}, want: []string{day + `:5 unknown-field unknown field "phon"; did you mean "phone"?`}},
	{name: "a field that another needs", edits: []edit{{day, "phone:", "pager:"}}, want: []string{
		day + `:1 missing-field the field "onCall" is missing (since "pager" is set)`,
	}},
	{name: "a path that the schema does not have", edits: []edit{{day, "grade:", "path: /x\ngrade:"}}, want: []string{day + `:3 unknown-field unknown field "path"`}},
	{name: "a number for text", edits: []edit{{day, `"1"`, "1"}}, want: []string{day + `:5 wrong-type phone: must be text, but is a number; put it in quotes`}},
	{name: "no type of several", edits: []edit{{day, "grade:", "badge: []\ngrade:"}}, want: []string{day + `:3 wrong-type badge: must be a whole number or text, but is a list`}},
	{name: "the branch of the value's type", edits: []edit{{day, "grade:", "badge: 0\ngrade:"}}, want: []string{day + `:3 schema badge: must be at least 1`}},
	{name: "a whole number with a point", edits: []edit{{otters, "5000", "5000.0"}}},
	{name: "a misspelt value", edits: []edit{{"data/keepers/night.json", "junior", "Junor"}}, want: []string{
		`data/keepers/night.json:1 unknown-value grade: unknown value "Junor"; did you mean "junior"? The valid ones are: junior, senior`,
	}},
	{name: "a pattern that looks behind", edits: []edit{{day, "name: day", "name: day-"}}, want: []string{day + `:2 schema name: "day-" does not match the pattern ^(?!-)`}},
	{name: "every fault of a file", edits: []edit{{day, "[feeding, cleaning]", "[a, b, a, c]\nage: 3"}, {day, "name: day", "name: [day]"}}, want: []string{
		day + `:2 wrong-type name: must be text, but is a list`,
		day + `:6 schema skills: must have the item feeding`,
		day + `:6 schema skills: must have at most 3 items, but has 4`,
		day + `:6 schema skills[2]: is the same as item [0]`,
		day + `:7 unknown-field unknown field "age"`,
	}},
	{name: "an unknown $schema", edits: []edit{{otters, "pen-1", "pen-2"}}, want: []string{
		otters + `:1 unknown-schema unknown $schema "/zoo/pen-2.yml"; did you mean "/zoo/pen-1.yml"?`,
	}},
	{name: "a $schema without its slash", edits: []edit{{sign, "/zoo/sign-1.yml\ntext: Otters", "zoo/sign-1.yml\ntxt: Otters"}}, want: []string{sign + `:2 unknown-field`}},
	{name: "no $schema", edits: []edit{{otters, "$schema: /zoo/pen-1.yml\n", ""}}, want: []string{otters + `:1 unreadable`}},

	// The branches of a oneOf.
	{name: "a misspelt provider", edits: []edit{{otters, "provider: pond", "provider: pnod"}}, want: []string{
		otters + `:15 unknown-value fixtures[1].provider: unknown value "pnod"; did you mean "pond"? The valid ones are: pond, poster, sign`,
	}},
	{name: "a misspelt key of the provider", edits: []edit{{otters, "provider: poster", "provder: poster"}}, want: []string{
		otters + `:16 unknown-field fixtures[2]: unknown field "provder"; did you mean "provider"?`,
	}},
	{name: "no provider", edits: []edit{{otters, "provider: poster, ", ""}}, want: []string{otters + `:16 missing-field fixtures[2]: the field "provider" is missing`}},
	{name: "a value of another provider", edits: []edit{{otters, "type: wood", "type: salt"}}, want: []string{
		otters + `:14 unknown-value fixtures[0].type: unknown value "salt"; the valid ones are: wood, steel`,
	}},
	{name: "a field of another provider", edits: []edit{{otters, "type: wood", "litres: 100"}}, want: []string{
		otters + `:14 unknown-field fixtures[0]: unknown field "litres"; the valid ones are: path, provider, type`,
	}},
	{name: "a field that no provider has", edits: []edit{{otters, "litres:", "liters:"}}, want: []string{
		otters + `:15 unknown-field fixtures[1]: unknown field "liters"; did you mean "litres"? The valid ones are: litres, provider, type`,
	}},
	{name: "a fault of an item in place", edits: []edit{{otters, "1.5e+20", "0"}}, want: []string{otters + `:12 schema diets[1].kilos: must be more than 0`}},
	{name: "a field beside a $ref", edits: []edit{{otters, "- $ref: /diets/fish.yml", "- {$ref: /diets/fish.yml, note: x}"}}, want: []string{
		otters + `:11 unknown-field diets[0]: unknown field "note"; the valid ones are: $ref`,
	}},

	// References.
	{name: "a missing resource", edits: []edit{{otters, "path: /signs/otters.yml", "path: /signs/otter.yml"}}, want: []string{
		otters + `:14 missing-resource fixtures[0].path: "/signs/otter.yml" does not exist`,
	}},
	{name: "a resource without its slash is one fault", edits: []edit{{otters, "map: /", "map: "}}, want: []string{otters + `:3 missing-resource map:`}},
	{name: "a dangling $ref", edits: []edit{{otters, "head: {$ref: /keepers/day.yml}", "head: {$ref: /keepers/dya.yml}"}}, want: []string{
		otters + `:8 dangling-ref head: $ref "/keepers/dya.yml" does not exist`,
	}},
	{name: "a dangling $ref in free-form data", edits: []edit{{otters, "{10: ten, 9: nine}", "{see: [{$ref: '/keepers/day.yml#/name'}]}"}}, want: []string{
		otters + `:4 dangling-ref notes.see[0]: $ref "/keepers/day.yml#/name" does not exist`,
	}},
	{name: "a $ref to another schema", edits: []edit{{otters, "/diets/fish.yml", "/keepers/day.yml"}}, want: []string{
		otters + `:11 wrong-ref diets[0]: $ref "/keepers/day.yml" has the $schema "/zoo/keeper-1.yml", but must have /zoo/diet-1.yml`,
	}},
	{name: "a $ref to a schema that is not listed", edits: []edit{{otters, "/pens/indoor/seals.yml", "/diets/fish.yml"}}, want: []string{
		otters + `:9 wrong-ref neighbours[0]: $ref "/diets/fish.yml" has the $schema "/zoo/diet-1.yml", but must have /zoo/pen-1.yml`,
	}},
	{name: "a $ref to a file with the wrong content", edits: []edit{{day, "senior", "junior"}}, want: []string{
		otters + `:8 wrong-ref head: $ref "/keepers/day.yml" is not a file that may be named here: grade: unknown value "junior"`,
	}},

	// What is unique.
	{name: "a name in two files", edits: []edit{{"data/keepers/again.yml", "", "$schema: /zoo/keeper-1.yml\nname: day\nphone: '3'\n"}}, want: []string{
		`data/keepers/again.yml:2 duplicate-name "day" is also the name of another zoo keeper`,
		day + `:2 duplicate-name "day" is also the name of another zoo keeper`,
	}},
	{name: "a name in two types", edits: []edit{{"data/diets/fish.yml", "name: fish", "name: day"}}},
	{name: "a name twice in one file", edits: []edit{{otters, "- $ref: /diets/fish.yml", "- {name: crab, kilos: 1}"}}, want: []string{
		otters + `:12 duplicate-name diets[1].name: "crab" is also the name of another diet, at diets[0].name`,
	}},
	{name: "a reference listed twice", edits: []edit{{otters, "- $ref: /keepers/night.json", "- $ref: /keepers/day.yml"}}, want: []string{
		otters + `:7 duplicate-name keepers[1]: "/keepers/day.yml" is listed already, as item [0]`,
	}},
	{name: "two listed files that look alike", edits: []edit{
		{"data/pens/seals.yml", "", "$schema: /zoo/pen-1.yml\nname: seals\n"},
		{otters, "neighbours: [", "neighbours: [{$ref: /pens/seals.yml}, "},
	}, want: []string{otters + `:9 duplicate-name neighbours[1]: has the same name as item [0]`}},
	{name: "two listed files with one unique name", edits: []edit{{"data/keepers/night.json", "veillée", "day"}},
		want:    []string{day + `:2 duplicate-name`, `data/keepers/night.json:1 duplicate-name`},
		differs: "it blames the file that lists them too"},
	{name: "an item twice", edits: []edit{{otters, "keeper: {$ref: /keepers/night.json}, hours: 8", "keeper: {$ref: /keepers/day.yml}, hours: 2"}}, want: []string{
		otters + `:19 duplicate-name shifts[1]: has the same day and keeper as item [0]`,
	}},
	{name: "an item of an interface twice", edits: []edit{{otters, "provider: poster, path: /signs/hours.yml", "provider: sign, path: /signs/otters.yml"}}},

	// Resources.
	{name: "a resource that fails its schema", edits: []edit{{sign, "text:", "test:"}}, want: []string{sign + `:2 unknown-field unknown field "test"; did you mean "text"?`}},
	{name: "a date in a resource", edits: []edit{{sign, "Otters 🦦", "2031-01-02"}}, want: []string{sign + `:2 wrong-type text: must be text, but is a date; put it in quotes`}},
	{name: "a resource of an unknown schema", edits: []edit{{sign, "sign-1", "board-1"}}, want: []string{sign + `:1 unknown-schema`}},

	// The schemas themselves.
	{name: "a schema without $schema", edits: []edit{{pond, "$schema: /metaschema-1.json\n", ""}}, want: []string{pond + `:0 missing-field the field "$schema" is missing`}},
	{name: "an unknown metaschema", edits: []edit{{pond, "metaschema-1", "metaschema-2"}}, want: []string{
		pond + `:0 unknown-schema unknown $schema "/metaschema-2.json"; did you mean "/metaschema-1.json"?`,
	}},
	{name: "a schema that fails its metaschema", edits: []edit{{pond, "additionalProperties: false\n", ""}}, want: []string{
		pond + `:0 missing-field the field "additionalProperties" is missing`,
	}},
	{name: "a part that is not Draft 6, and unused", edits: []edit{{"schemas/zoo/keeper-1.yml", "minimum: 1", "minimum: one"}}, want: []string{
		`schemas/zoo/keeper-1.yml:0 wrong-type properties.badge.anyOf[0].minimum: must be a number, but is text`,
	}},
	{name: "a part that is not Draft 6, and used", edits: []edit{{pond, "{type: integer,", "{type: intger,"}}, want: []string{
		otters + `:15 schema fixtures[1].litres: cannot be checked: schemas/zoo/pond-1.yml is not a valid schema there`,
		pond + `:0 unknown-value properties.litres.type: unknown value "intger"; did you mean "integer"?`,
	}, differs: "it crashes"},
	{name: "a schema that does not parse", edits: []edit{{"schemas/zoo/shift-1.yml", "{type: string}", "{type: string"}}, want: []string{
		otters + `:18 schema shifts[0]: cannot be checked: schemas/zoo/shift-1.yml cannot be read`,
		otters + `:19 schema shifts[1]: cannot be checked`,
		`schemas/zoo/shift-1.yml:5 unreadable`,
	}, differs: "its bundler crashes"},
	{name: "a pattern that does not parse", edits: []edit{{"schemas/zoo/keeper-1.yml", "{type: string}]}", "{pattern: '('}]}"}}, want: []string{
		`schemas/zoo/keeper-1.yml:0 schema properties.badge.anyOf[1].pattern: is not a valid regular expression`,
	}, differs: "it finds out only when a value needs the pattern"},
	{name: "a dangling $ref in a schema, and unused", edits: []edit{{"schemas/zoo/keeper-1.yml", "{type: string}]}", "{$ref: /nowhere.yml}]}"}}, want: []string{
		`schemas/zoo/keeper-1.yml:0 warning schema properties.badge.anyOf[1].$ref: "/nowhere.yml" is not among the schemas`,
	}},
	{name: "a dangling $ref in a schema, and used", edits: []edit{{"schemas/zoo/keeper-1.yml", "phone: {type: string}", "phone: {$ref: '#/definitions/phone'}"}}, want: []string{
		day + `:5 schema phone: cannot be checked: schemas/zoo/keeper-1.yml has a $ref, and "#/definitions/phone" is not among the schemas`,
		`schemas/zoo/keeper-1.yml:0 warning schema`,
	}, differs: "it crashes"},
	{name: "GraphQL types that fail their schema", edits: []edit{{typesFile, "- name: Pen_v1", "- name: Pen_v1\n  colour: red"}}, want: []string{
		typesFile + `:0 schema confs[4].colour: is not allowed here`,
	}},
	{name: "unique in a type that is no file's", edits: []edit{{typesFile, "{name: provider, type: string, isContextUnique: true}", "{name: provider, type: string, isUnique: false}"}}, want: []string{
		typesFile + `:0 schema confs[7].fields[0].isUnique: Sign_v1.provider cannot be unique, as Sign_v1 is not the type of a datafile`,
	}},
	{name: "unique and not a scalar", edits: []edit{{typesFile, "type: Shift_v1, isList: true", "type: Shift_v1, isList: true, isUnique: true"}}, want: []string{
		typesFile + `:0 schema confs[4].fields[6].isUnique: Pen_v1.shifts cannot be unique, as its type Shift_v1 is not a scalar`,
	}},
}
