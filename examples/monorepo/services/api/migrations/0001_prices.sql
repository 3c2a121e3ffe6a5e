create table prices (cents integer not null);
