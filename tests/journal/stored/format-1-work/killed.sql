BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "entries" VALUES(8,1.7989056116762173176e+09,'run_1/a','Began','{"agent":"run_1/a","title":"attempt 1"}');
INSERT INTO "entries" VALUES(10,1.79890561173883104318e+09,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"b8b4ad704f1147669d87a0e885b07ad7","name":"run","arguments":"{\"command\": \"echo killed > c.txt; sleep 100\"}"}}');
CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79890561167518782618e+09,'SessionOpened','{"id":"20270102-160011-bd14","kind":"run","project":"/tmp/stored/shop","cwd":"/tmp/stored/shop","salt":"f47ec90a5ddb3cb06bc179929c1ddb8b"}');
INSERT INTO "events" VALUES(2,1.79890561167588567737e+09,'BudgetSet','{"budget":{"max_cost":10.0,"max_tokens":null}}');
INSERT INTO "events" VALUES(3,1.79890561167588567737e+09,'Launched','{"attended":false,"branch":"main","max_agents":8,"allowed":[]}');
INSERT INTO "events" VALUES(4,1.79890561167607402801e+09,'ModelChosen','{"model":"openai/m","engine":null,"payer":"OPENAI_API_KEY"}');
INSERT INTO "events" VALUES(5,1.7989056116762173176e+09,'RunStarted','{"run":"run_1","resolved":{"plan":{"name":null,"tasks":[{"id":"a","agent":"worker","prompt":null,"run":"echo killed > c.txt; sleep 100","paths":["."],"access":"write","depends_on":[],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2}],"concurrency":4,"worktree":false,"background":true,"timeout_ms":null,"summarize":false,"summary_agent":"observer","cwd":null,"ephemeral_agents":[],"setup":null,"base":null},"cwd":"/tmp/stored/shop","roles":{},"summary":null,"notices":[]}}');
INSERT INTO "events" VALUES(6,1.7989056116762173176e+09,'AttemptStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(7,1.7989056116762173176e+09,'TurnStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(9,1798905611.7385,'WriteBegan','{"owner":"run_1/a","agent":"run_1/a","commit":"6c1cdebe0a566cd1110a43a00e3da6e4e5b0cb33","only":null}');
CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
INSERT INTO "listing" VALUES('20270102-160011-bd14','run','a','running',1.79890561167518782618e+09,0,NULL);
CREATE INDEX entries_by_agent ON entries (agent, type);
COMMIT;
PRAGMA user_version = 1;
