BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "entries" VALUES(8,1.79890561098764657972e+09,'run_1/a','Began','{"agent":"run_1/a","title":"attempt 1"}');
INSERT INTO "entries" VALUES(10,1.7989056110506165027e+09,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"11751d257f004e899cc259704564d21f","name":"run","arguments":"{\"command\": \"echo in place > b.txt; sed -i s/one/ONE/ run.bat\"}"}}');
INSERT INTO "entries" VALUES(11,1.79890561106172370913e+09,'run_1/a','ToolEnded','{"agent":"run_1/a","call_id":"11751d257f004e899cc259704564d21f","name":"run","text":"","ok":true,"ends_turn":false}');
CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.7989056109865312576e+09,'SessionOpened','{"id":"20270102-160010-9088","kind":"run","project":"/tmp/stored/shop","cwd":"/tmp/stored/shop","salt":"05ca485ba82b2d8d21897e3a0afc9950"}');
INSERT INTO "events" VALUES(2,1.79890561098731255537e+09,'BudgetSet','{"budget":{"max_cost":10.0,"max_tokens":null}}');
INSERT INTO "events" VALUES(3,1.79890561098731255537e+09,'Launched','{"attended":false,"branch":"main","max_agents":8,"allowed":[]}');
INSERT INTO "events" VALUES(4,1.79890561098750329013e+09,'ModelChosen','{"model":"openai/m","engine":null,"payer":"OPENAI_API_KEY"}');
INSERT INTO "events" VALUES(5,1.79890561098764657972e+09,'RunStarted','{"run":"run_1","resolved":{"plan":{"name":null,"tasks":[{"id":"a","agent":"worker","prompt":null,"run":"echo in place > b.txt; sed -i s/one/ONE/ run.bat","paths":["."],"access":"write","depends_on":[],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2}],"concurrency":4,"worktree":false,"background":true,"timeout_ms":null,"summarize":false,"summary_agent":"observer","cwd":null,"ephemeral_agents":[],"setup":null,"base":null},"cwd":"/tmp/stored/shop","roles":{},"summary":null,"notices":[]}}');
INSERT INTO "events" VALUES(6,1.79890561098764657972e+09,'AttemptStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(7,1.79890561098764657972e+09,'TurnStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(9,1.79890561105030035967e+09,'WriteBegan','{"owner":"run_1/a","agent":"run_1/a","commit":"b022556734b99889514943b1f98e336fcb5cddf9","only":null}');
INSERT INTO "events" VALUES(12,1.79890561106208634375e+09,'CommandRan','{"agent":"run_1/a","purpose":"run","exit_code":0,"output":""}');
INSERT INTO "events" VALUES(13,1.79890561106208634375e+09,'TurnConcluded','{"agent":"run_1/a","text":"","error":null}');
INSERT INTO "events" VALUES(14,1.79890561108894109733e+09,'WriteEnded','{"owner":"run_1/a","agent":"run_1/a","before":"b022556734b99889514943b1f98e336fcb5cddf9","after":"5da5dd4b5caadeb0a86c6e08bbcae0ce74fa4fb4","changes":[{"path":"b.txt","added":1,"removed":1,"outside":false},{"path":"run.bat","added":1,"removed":1,"outside":false}],"uncertain":false}');
INSERT INTO "events" VALUES(15,1.79890561108924365045e+09,'TurnEnded','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(16,1.79890561108924365045e+09,'TaskEnded','{"agent":"run_1/a","outcome":"completed","result":"","error":null}');
INSERT INTO "events" VALUES(17,1.79890561108924365045e+09,'RunEnded','{"run":"run_1","outcome":"completed"}');
INSERT INTO "events" VALUES(18,1.79890561109576344487e+09,'Stopped','{"reason":"it had ended"}');
CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
INSERT INTO "listing" VALUES('20270102-160010-9088','run','a','completed',1.7989056109865312576e+09,0,NULL);
CREATE INDEX entries_by_agent ON entries (agent, type);
COMMIT;
PRAGMA user_version = 1;
