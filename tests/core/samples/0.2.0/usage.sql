PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE alerts (subject TEXT, kind TEXT, period TEXT NOT NULL, PRIMARY KEY (subject, kind));
CREATE TABLE call_log (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, caller TEXT NOT NULL, kind TEXT NOT NULL,
    provider TEXT, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, attempts TEXT NOT NULL,
    detour TEXT
);
INSERT INTO "call_log" VALUES(1,1798622400.0,'dsh','search','tavily','ok',0.27097975600008795,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.26132630700021764,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(2,1798622400.0,'dsh','search','tavily','cached',0.00070454899969263352,'[{"provider":"tavily","outcome":"cached","sent":false,"latency_seconds":0,"estimate":0,"currency":"USD","credits":0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(3,1798623600.0,'user','search','tavily','ok',0.0084748930003115675,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.001938929000061762,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(4,1798623600.0,'codex-mcp-client','fetch','tavily','ok',0.0091304709999349143,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.0031859139999141917,"proxy":"","estimate":0,"currency":"USD","credits":0.2,"characters":27}]',NULL);
INSERT INTO "call_log" VALUES(5,1798797600.0,'dsh','search','tavily','ok',0.0031061940003382915,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.001708568000140076,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(6,1798797600.0,'dsh','search','tavily','cached',0.00057050700024774415,'[{"provider":"tavily","outcome":"cached","sent":false,"latency_seconds":0,"estimate":0,"currency":"USD","credits":0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(7,1798798800.0,'user','search','tavily','ok',0.013678583999990224,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.010226712000076077,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(8,1798798800.0,'codex-mcp-client','fetch','tavily','ok',0.0042299679998905049,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.0021235949998299475,"proxy":"","estimate":0,"currency":"USD","credits":0.2,"characters":27}]',NULL);
INSERT INTO "call_log" VALUES(9,1798972800.0,'dsh','search','tavily','ok',0.0075783649999721092,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.00506944900007511,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(10,1798972800.0,'dsh','search','tavily','cached',0.00065530700021554367,'[{"provider":"tavily","outcome":"cached","sent":false,"latency_seconds":0,"estimate":0,"currency":"USD","credits":0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(11,1798974000.0,'user','search','tavily','ok',0.011732701000255474,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.008061569000346935,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]',NULL);
INSERT INTO "call_log" VALUES(12,1798974000.0,'codex-mcp-client','fetch','tavily','ok',0.013663104999977804,'[{"provider":"tavily","outcome":"ok","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.007128061999992497,"proxy":"","estimate":0,"currency":"USD","credits":0.2,"characters":27}]',NULL);
INSERT INTO "call_log" VALUES(13,1798974000.0,'test','search','bocha','ok',0.026183428999956959,'[{"provider":"bocha","outcome":"ok","sent":true,"key_id":"968afeefba5e","latency_seconds":0.017807812000228296,"proxy":"","estimate":0.036,"currency":"CNY","results":1}]',NULL);
INSERT INTO "call_log" VALUES(14,1798975200.0,'codex-mcp-client','search','bocha','ok',0.97789969899986318,'[{"provider":"tavily","outcome":"outage","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.012823513000057574,"proxy":"","estimate":0,"currency":"USD","credits":0},{"provider":"serper","outcome":"outage","sent":true,"key_id":"34ead7967df8","latency_seconds":0.008228432000123576,"proxy":"","estimate":0,"currency":"USD"},{"provider":"bocha","outcome":"ok","sent":true,"key_id":"968afeefba5e","latency_seconds":0.004370400999960111,"proxy":"","estimate":0.036,"currency":"CNY","results":1}]','fallback');
INSERT INTO "call_log" VALUES(15,1798976400.0,'dsh','search','tavily','ok',0.01924124600009236,'[{"provider":"tavily","outcome":"bad_key","sent":true,"key_id":"4bbbe9af0e58","latency_seconds":0.0030254130001594604,"proxy":"","estimate":0,"currency":"USD","credits":0},{"provider":"tavily","outcome":"ok","sent":true,"key_id":"8c94238c003c","latency_seconds":0.003438175000155752,"proxy":"","estimate":0,"currency":"USD","credits":1.0,"results":1}]','retry');
CREATE TABLE call_texts (
    call_id INTEGER PRIMARY KEY, at REAL NOT NULL, subject TEXT NOT NULL, details TEXT NOT NULL
);
INSERT INTO "call_texts" VALUES(1,1798622400.0,'tides 0','[""]');
INSERT INTO "call_texts" VALUES(2,1798622400.0,'tides 0','[""]');
INSERT INTO "call_texts" VALUES(3,1798623600.0,'潮汐 0','[""]');
INSERT INTO "call_texts" VALUES(4,1798623600.0,'https://tides.example/','[""]');
INSERT INTO "call_texts" VALUES(5,1798797600.0,'tides 1','[""]');
INSERT INTO "call_texts" VALUES(6,1798797600.0,'tides 1','[""]');
INSERT INTO "call_texts" VALUES(7,1798798800.0,'潮汐 1','[""]');
INSERT INTO "call_texts" VALUES(8,1798798800.0,'https://tides.example/','[""]');
INSERT INTO "call_texts" VALUES(9,1798972800.0,'tides 2','[""]');
INSERT INTO "call_texts" VALUES(10,1798972800.0,'tides 2','[""]');
INSERT INTO "call_texts" VALUES(11,1798974000.0,'潮汐 2','[""]');
INSERT INTO "call_texts" VALUES(12,1798974000.0,'https://tides.example/','[""]');
INSERT INTO "call_texts" VALUES(13,1798974000.0,'DeepSeek','[""]');
INSERT INTO "call_texts" VALUES(14,1798975200.0,'Bocha responds','["HTTP 500: No","HTTP 500: No",""]');
INSERT INTO "call_texts" VALUES(15,1798976400.0,'the second key responds','["HTTP 401: Invalid key [key]",""]');
CREATE TABLE calls (
    at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL, kind TEXT NOT NULL,
    origin TEXT NOT NULL, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, cost REAL,
    tokens INTEGER, instead_of TEXT
, sent INTEGER, on_draft INTEGER NOT NULL DEFAULT 0, estimate REAL, currency TEXT, charge REAL, drawn REAL NOT NULL DEFAULT 0);
INSERT INTO "calls" VALUES(1798622400.0,'tavily','4bbbe9af0e58','search','dsh','ok',0.26132630700021764,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798622400.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL,0,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798623600.0,'tavily','4bbbe9af0e58','search','user','ok',0.0019389290000617621,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798623600.0,'tavily','4bbbe9af0e58','fetch','codex-mcp-client','ok',0.0031859139999141917,0.2,NULL,NULL,1,0,0.0,'USD',NULL,0.2);
INSERT INTO "calls" VALUES(1798797600.0,'tavily','4bbbe9af0e58','search','dsh','ok',0.001708568000140076,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798797600.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL,0,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798798800.0,'tavily','4bbbe9af0e58','search','user','ok',0.010226712000076077,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798798800.0,'tavily','4bbbe9af0e58','fetch','codex-mcp-client','ok',0.0021235949998299475,0.2,NULL,NULL,1,0,0.0,'USD',NULL,0.2);
INSERT INTO "calls" VALUES(1798972800.0,'tavily','4bbbe9af0e58','search','dsh','ok',0.0050694490000751102,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798972800.0,'tavily','','search','dsh','cached',0.0,0.0,NULL,NULL,0,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798974000.0,'tavily','4bbbe9af0e58','search','user','ok',0.0080615690003469354,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
INSERT INTO "calls" VALUES(1798974000.0,'tavily','4bbbe9af0e58','fetch','codex-mcp-client','ok',0.0071280619999924966,0.2,NULL,NULL,1,0,0.0,'USD',NULL,0.2);
INSERT INTO "calls" VALUES(1798974000.0,'bocha','968afeefba5e','search','test','ok',0.017807812000228296,1.0,NULL,NULL,1,0,0.036,'CNY',NULL,0.0);
INSERT INTO "calls" VALUES(1798975200.0,'tavily','4bbbe9af0e58','search','codex-mcp-client','outage',0.012823513000057574,0.0,NULL,NULL,1,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798975200.0,'serper','34ead7967df8','search','codex-mcp-client','outage',0.0082284320001235756,0.0,NULL,'tavily:outage',1,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798975200.0,'bocha','968afeefba5e','search','codex-mcp-client','ok',0.0043704009999601112,1.0,NULL,'tavily:outage serper:outage',1,0,0.036,'CNY',NULL,0.0);
INSERT INTO "calls" VALUES(1798976400.0,'tavily','4bbbe9af0e58','search','dsh','bad_key',0.0030254130001594604,0.0,NULL,NULL,1,0,0.0,'USD',NULL,0.0);
INSERT INTO "calls" VALUES(1798976400.0,'tavily','8c94238c003c','search','dsh','ok',0.0034381750001557521,1.0,NULL,NULL,1,0,0.0,'USD',NULL,1.0);
CREATE TABLE cooldowns (
    provider TEXT, key_id TEXT, kind TEXT, cause TEXT NOT NULL, since REAL NOT NULL,
    until REAL NOT NULL, is_end_known INTEGER NOT NULL, strikes INTEGER NOT NULL,
    setup TEXT NOT NULL, PRIMARY KEY (provider, key_id, kind)
);
INSERT INTO "cooldowns" VALUES('serper','*','search','outage',1798975200.0,1798975215.0,0,1,'d4336e65');
INSERT INTO "cooldowns" VALUES('tavily','4bbbe9af0e58','','bad_key',1798976400.0,1798980000.0,0,1,'f55b5a43');
CREATE TABLE draws (
    provider TEXT, day INTEGER, key_id TEXT, kind TEXT, drawn REAL NOT NULL,
    old_units REAL NOT NULL, PRIMARY KEY (provider, day, key_id, kind)
) WITHOUT ROWID;
INSERT INTO "draws" VALUES('bocha',20821,'968afeefba5e','search',0.0,0.0);
INSERT INTO "draws" VALUES('serper',20821,'34ead7967df8','search',0.0,0.0);
INSERT INTO "draws" VALUES('tavily',20817,'','search',0.0,0.0);
INSERT INTO "draws" VALUES('tavily',20817,'4bbbe9af0e58','fetch',0.2,0.0);
INSERT INTO "draws" VALUES('tavily',20817,'4bbbe9af0e58','search',2.0,0.0);
INSERT INTO "draws" VALUES('tavily',20819,'','search',0.0,0.0);
INSERT INTO "draws" VALUES('tavily',20819,'4bbbe9af0e58','fetch',0.2,0.0);
INSERT INTO "draws" VALUES('tavily',20819,'4bbbe9af0e58','search',2.0,0.0);
INSERT INTO "draws" VALUES('tavily',20821,'','search',0.0,0.0);
INSERT INTO "draws" VALUES('tavily',20821,'4bbbe9af0e58','fetch',0.2,0.0);
INSERT INTO "draws" VALUES('tavily',20821,'4bbbe9af0e58','search',2.0,0.0);
INSERT INTO "draws" VALUES('tavily',20821,'8c94238c003c','search',1.0,0.0);
CREATE TABLE erasures (token BLOB NOT NULL);
CREATE TABLE holds (
    provider TEXT, key_id TEXT, cause TEXT NOT NULL, until REAL NOT NULL, strikes INTEGER NOT NULL,
    PRIMARY KEY (provider, key_id)
);
CREATE TABLE hosts (
    dsh_home TEXT, profile TEXT, seen_at REAL NOT NULL, report TEXT NOT NULL,
    PRIMARY KEY (dsh_home, profile)
);
CREATE TABLE imported_months (
    provider TEXT, month TEXT, calls INTEGER NOT NULL, PRIMARY KEY (provider, month)
);
CREATE TABLE reading_requests (at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL);
INSERT INTO "reading_requests" VALUES(1798976400.0,'tavily','4bbbe9af0e58');
INSERT INTO "reading_requests" VALUES(1798976400.0,'tavily','8c94238c003c');
INSERT INTO "reading_requests" VALUES(1798976400.0,'tavily','906dd20a87d5');
CREATE TABLE readings (
    provider TEXT, key_id TEXT, asked_at REAL, read_at REAL, account TEXT, failure TEXT,
    PRIMARY KEY (provider, key_id)
);
INSERT INTO "readings" VALUES('tavily','4bbbe9af0e58',1798976400.0,NULL,NULL,'bad_key');
INSERT INTO "readings" VALUES('tavily','8c94238c003c',1798976400.0,1798976400.0,'{"balances":[{"label":"Researcher","unit":"credits","remaining":653.0,"limit":1000.0,"resets_at":"2027-02-01T00:00:00Z","spent_by":[""],"rate":1,"period_hours":720,"paid_beyond":null}],"plans":[],"cycle_hours":null,"has_no_plan":false}',NULL);
INSERT INTO "readings" VALUES('tavily','906dd20a87d5',1798976400.0,1798976400.0,'{"balances":[{"label":"Researcher","unit":"credits","remaining":653.0,"limit":1000.0,"resets_at":"2027-02-01T00:00:00Z","spent_by":[""],"rate":1,"period_hours":720,"paid_beyond":null}],"plans":[],"cycle_hours":null,"has_no_plan":false}',NULL);
CREATE TABLE sums (
    provider TEXT, quarter INTEGER, key_id TEXT, kind TEXT, outcome TEXT, sent INTEGER,
    on_draft INTEGER, requests INTEGER NOT NULL, units REAL NOT NULL, tokens INTEGER NOT NULL,
    currency TEXT, estimate REAL NOT NULL, unpriced INTEGER NOT NULL, drawn REAL NOT NULL,
    PRIMARY KEY (provider, quarter, key_id, kind, outcome, sent, on_draft, currency)
) WITHOUT ROWID;
INSERT INTO "sums" VALUES('bocha',1998860,'968afeefba5e','search','ok',1,0,1,1.0,0,'CNY',0.036,0,0.0);
INSERT INTO "sums" VALUES('bocha',1998861,'968afeefba5e','search','ok',1,0,1,1.0,0,'CNY',0.036,0,0.0);
INSERT INTO "sums" VALUES('serper',1998861,'34ead7967df8','search','outage',1,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998469,'','search','cached',0,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998469,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998470,'4bbbe9af0e58','fetch','ok',1,0,1,0.2,0,'USD',0.0,0,0.2);
INSERT INTO "sums" VALUES('tavily',1998470,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998664,'','search','cached',0,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998664,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998665,'4bbbe9af0e58','fetch','ok',1,0,1,0.2,0,'USD',0.0,0,0.2);
INSERT INTO "sums" VALUES('tavily',1998665,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998858,'','search','cached',0,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998858,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998860,'4bbbe9af0e58','fetch','ok',1,0,1,0.2,0,'USD',0.0,0,0.2);
INSERT INTO "sums" VALUES('tavily',1998860,'4bbbe9af0e58','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
INSERT INTO "sums" VALUES('tavily',1998861,'4bbbe9af0e58','search','outage',1,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998862,'4bbbe9af0e58','search','bad_key',1,0,1,0.0,0,'USD',0.0,0,0.0);
INSERT INTO "sums" VALUES('tavily',1998862,'8c94238c003c','search','ok',1,0,1,1.0,0,'USD',0.0,0,1.0);
CREATE TABLE workers (id TEXT PRIMARY KEY, dsh_home TEXT NOT NULL, profile TEXT NOT NULL);
CREATE INDEX calls_by_provider ON calls (provider, at);
CREATE INDEX pending_calls ON calls (provider, at) WHERE outcome = 'pending';
CREATE INDEX call_texts_by_time ON call_texts (at);
CREATE INDEX call_log_by_caller ON call_log (caller, kind);
CREATE TRIGGER log_old_request AFTER INSERT ON calls
WHEN NEW.sent IS NULL AND NEW.outcome != 'pending'
BEGIN 
    INSERT INTO call_log (at, caller, kind, provider, outcome, latency_seconds, attempts)
    SELECT NEW.at, NEW.origin, NEW.kind,
        CASE WHEN NEW.outcome IN ('ok', 'cached') THEN NEW.provider END,
        NEW.outcome, NEW.latency_seconds,
        json_array(json_object(
            'provider', NEW.provider, 'outcome', NEW.outcome,
            'sent', json(CASE NEW.outcome WHEN 'cached' THEN 'false' ELSE 'true' END),
            'key_id', NEW.key_id, 'latency_seconds', NEW.latency_seconds
        )); END;
CREATE TRIGGER sum_request AFTER INSERT ON calls WHEN NEW.outcome != 'pending'
BEGIN
    INSERT INTO sums VALUES (
        NEW.provider, CAST(NEW.at / 900 AS INTEGER), NEW.key_id, NEW.kind,
        NEW.outcome, coalesce(NEW.sent, 1), NEW.on_draft,
        1, coalesce(NEW.cost, 1), coalesce(NEW.tokens, 0), 
    coalesce(NEW.currency, ''), coalesce(NEW.estimate, 0),
    NEW.estimate IS NULL AND (NEW.currency IS NOT NULL OR NEW.cost IS NOT 0), NEW.drawn
    ) ON CONFLICT (provider, quarter, key_id, kind, outcome, sent, on_draft, currency) DO UPDATE
    SET requests = requests + 1, units = units + excluded.units, tokens = tokens + excluded.tokens,
        estimate = estimate + excluded.estimate, unpriced = unpriced + excluded.unpriced,
        drawn = drawn + excluded.drawn;
    INSERT INTO draws VALUES (
        NEW.provider, CAST(NEW.at / 86400 AS INTEGER), NEW.key_id, NEW.kind,
        NEW.drawn, coalesce(NEW.cost, 1) * (NEW.currency IS NULL)
    ) ON CONFLICT (provider, day, key_id, kind) DO UPDATE
    SET drawn = drawn + excluded.drawn, old_units = old_units + excluded.old_units;
END;
CREATE VIEW tallies AS
SELECT * FROM sums
UNION ALL
SELECT provider, CAST(at / 900 AS INTEGER), key_id, kind, outcome, 1, on_draft,
    1, coalesce(cost, 1), 0, 
    coalesce(calls.currency, ''), coalesce(calls.estimate, 0),
    calls.estimate IS NULL AND (calls.currency IS NOT NULL OR calls.cost IS NOT 0), calls.drawn
FROM calls INDEXED BY pending_calls WHERE outcome = 'pending';
COMMIT;
PRAGMA user_version = 2;
