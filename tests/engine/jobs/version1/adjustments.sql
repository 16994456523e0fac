-- As version 0.1.0 wrote it, for the pictures in this folder.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE adjustments (
    picture TEXT, field TEXT, value TEXT NOT NULL, PRIMARY KEY (picture, field)
) WITHOUT ROWID;
INSERT INTO "adjustments" VALUES('06081f37f2a666220c08fe5356a1308dc911eee6866f61db8f32773dfec983ea','yaw_deg','10.0');
INSERT INTO "adjustments" VALUES('68abb78e6ad756b7ace86e46fc7a7092464ffa6bd8ebbf868722debd6c4299f4','yaw_deg','10.0');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','accepted','true');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','exports','[["a.jpg", "given.jpg", [1, 2], [3, 4, "sphere", 0.10294, 0.17365, 0.97941, 0.11111, 0.0]]]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','guides','[[[0.0, 1.0, 0.0], [0.0, 0.6, 0.8]]]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','kind','"sphere"');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','orientation','[178.0, [0.10294044103643694, 0.17364817766693033, 0.9794128730990714], null, [1.0, 2.0, 3.0]]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','pins','[[0.5, 0.25, 170.0, 4.0]]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','position','[27.99, 86.82]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','strip_top','0.25');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','tilt','[0.10294044103643694, 0.17364817766693033, 0.9794128730990714]');
INSERT INTO "adjustments" VALUES('773729129c49ca1b393d430b576f65f72b8f453254a8b4cbd2f9231de8fa9f7b','yaw_deg','40.0');
INSERT INTO "adjustments" VALUES('8e2ae0fa604c9632d1208cf10d1379ba949132436666700f965f191272c80645','yaw_deg','10.0');
INSERT INTO "adjustments" VALUES('b213b1b408bceef054ec597c4493de83d633358379644d27ce6543e84aa2d61d','yaw_deg','10.0');
INSERT INTO "adjustments" VALUES('c2d188395c310d382e69a5e4bbce9715f2066eec37a47e3039fbe1c12c28b737','yaw_deg','10.0');
INSERT INTO "adjustments" VALUES('efd38eb78239f3a5d4dc9b719f8aba40f2ecc58bbd7d9d2cf82f7d8f8a195db3','yaw_deg','10.0');
COMMIT;
