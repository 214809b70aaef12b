-- What else chain_blocks shows of a block that a build has scanned.
ALTER TABLE blocks ADD COLUMN version INTEGER;
ALTER TABLE blocks ADD COLUMN bits INTEGER;
ALTER TABLE blocks ADD COLUMN coinbase_script TEXT;
ALTER TABLE blocks ADD COLUMN coinbase_address TEXT;
