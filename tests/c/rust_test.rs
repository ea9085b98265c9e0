//! Calls the C API from Rust, with its own declarations and no crates.

use std::ffi::{c_void, CStr};
use std::os::raw::{c_char, c_int};
use std::ptr::{null, null_mut};

const TYPE_FLOAT64: i32 = 2;
const TYPE_STRING: i32 = 5;
const TASK_CLASSIFICATION: i32 = 1;
const ERROR_DATA: i32 = 3;
const ERROR_FILE: i32 = 4;
const ERROR_CANCELLED: i32 = 7;
const ROW_COUNT: usize = 200;

type Handle = *mut c_void;
type ProgressCallback = extern "C" fn(usize, usize, *mut c_void) -> c_int;

#[repr(C)]
struct Matrix {
    layout: i32,
    value_type: i32,
    row_count: usize,
    column_count: usize,
    values: *const f64,
    stride: usize,
    entry_count: usize,
    index_type: i32,
    indices: *const c_void,
    offsets: *const c_void,
}

#[repr(C)]
struct Column {
    name: *const c_char,
    value_type: i32,
    values: *const c_void,
    row_count: usize,
    categories: *const *const c_char,
    category_count: usize,
}

#[repr(C)]
struct DatasetParameters {
    task: i32,
    targets: *const Column,
    target_count: usize,
    weights: *const Column,
    groups: *const Column,
    feature_names: *const *const c_char,
    feature_name_count: usize,
    feature_hints: *const i32,
    feature_hint_count: usize,
    missing_tokens: *const *const c_char,
    missing_token_count: usize,
    thread_count: c_int,
    memory_limit: u64,
    scratch_directory: *const c_char,
}

#[repr(C)]
struct ErrorDetails {
    row: i64,
    column: i64,
    column_name: *const c_char,
    option: *const c_char,
}

extern "C" {
    fn weald_get_last_error() -> *const c_char;
    fn weald_get_last_error_details() -> ErrorDetails;
    fn weald_dataset_create(x: &Matrix, parameters: &DatasetParameters, out: &mut Handle) -> i32;
    fn weald_dataset_free(dataset: Handle);
    fn weald_options_create(out: &mut Handle) -> i32;
    fn weald_options_set(options: Handle, name: *const c_char, value: *const c_char) -> i32;
    fn weald_options_set_progress_callback(
        options: Handle,
        callback: Option<ProgressCallback>,
        user_data: *mut c_void,
    ) -> i32;
    fn weald_options_free(options: Handle);
    fn weald_forest_train(data: Handle, options: Handle, out: &mut Handle, oob: *mut Handle)
        -> i32;
    fn weald_forest_free(forest: Handle);
    fn weald_forest_save_bytes(forest: Handle, out: &mut Handle) -> i32;
    fn weald_forest_load_bytes(bytes: *const u8, byte_count: usize, out: &mut Handle) -> i32;
    fn weald_buffer_get_bytes(buffer: Handle, bytes: &mut *const u8, count: &mut usize) -> i32;
    fn weald_buffer_free(buffer: Handle);
    fn weald_forest_predict_label(
        forest: Handle,
        x: &Matrix,
        thread_count: c_int,
        labels: *mut *const c_char,
        label_count: usize,
    ) -> i32;
}

#[derive(Debug)]
struct Error {
    status: i32,
    message: String,
}

unsafe fn copy_string(text: *const c_char) -> String {
    CStr::from_ptr(text).to_str().unwrap().to_owned()
}

fn check_status(status: i32) -> Result<(), Error> {
    match status {
        0 => Ok(()),
        _ => Err(Error {
            status,
            message: unsafe { copy_string(weald_get_last_error()) },
        }),
    }
}

/// `text` must end with NUL.
fn get_c_string(text: &str) -> *const c_char {
    CStr::from_bytes_with_nul(text.as_bytes()).unwrap().as_ptr()
}

fn make_matrix(rows: &[[f64; 2]]) -> Matrix {
    Matrix {
        value_type: TYPE_FLOAT64,
        row_count: rows.len(),
        column_count: 2,
        values: rows.as_ptr().cast(),
        ..unsafe { std::mem::zeroed() }
    }
}

/// A handle that is freed when it is dropped.
struct OwnedHandle(Handle, unsafe extern "C" fn(Handle));

// The C API lets threads share a handle that they do not modify.
unsafe impl Sync for OwnedHandle {}

impl Drop for OwnedHandle {
    fn drop(&mut self) {
        unsafe { self.1(self.0) }
    }
}

fn create_handle(
    create: impl FnOnce(&mut Handle) -> i32,
    free: unsafe extern "C" fn(Handle),
) -> Result<OwnedHandle, Error> {
    let mut handle = null_mut();
    check_status(create(&mut handle)).map(|()| OwnedHandle(handle, free))
}

/// Trains on rows whose label is "low" if the first value is below 100, and "high" otherwise.
fn train_forest(callback: Option<ProgressCallback>) -> Result<OwnedHandle, Error> {
    let rows: Vec<_> = (0..ROW_COUNT)
        .map(|row| [row as f64, (row % 7) as f64])
        .collect();
    let labels: Vec<_> = (0..ROW_COUNT)
        .map(|row| get_c_string(if row < 100 { "low\0" } else { "high\0" }))
        .collect();
    let feature_names = [get_c_string("level\0"), get_c_string("noise\0")];
    unsafe {
        let target = Column {
            value_type: TYPE_STRING,
            values: labels.as_ptr().cast(),
            row_count: ROW_COUNT,
            ..std::mem::zeroed()
        };
        let parameters = DatasetParameters {
            task: TASK_CLASSIFICATION,
            targets: &target,
            target_count: 1,
            feature_names: feature_names.as_ptr(),
            feature_name_count: feature_names.len(),
            ..std::mem::zeroed()
        };
        let dataset = create_handle(
            |out| weald_dataset_create(&make_matrix(&rows), &parameters, out),
            weald_dataset_free,
        )?;
        let options = create_handle(|out| weald_options_create(out), weald_options_free)?;
        let (name, value) = (get_c_string("trees\0"), get_c_string("20\0"));
        check_status(weald_options_set(options.0, name, value))?;
        check_status(weald_options_set_progress_callback(
            options.0,
            callback,
            null_mut(),
        ))?;
        create_handle(
            |out| weald_forest_train(dataset.0, options.0, out, null_mut()),
            weald_forest_free,
        )
    }
}

fn predict_label(forest: &OwnedHandle, row: [f64; 2]) -> Result<String, Error> {
    let mut label = null();
    unsafe {
        let status = weald_forest_predict_label(forest.0, &make_matrix(&[row]), 0, &mut label, 1);
        check_status(status).map(|()| copy_string(label))
    }
}

fn save_bytes(forest: &OwnedHandle) -> Result<Vec<u8>, Error> {
    let (mut bytes, mut byte_count) = (null(), 0);
    unsafe {
        let buffer = create_handle(
            |out| weald_forest_save_bytes(forest.0, out),
            weald_buffer_free,
        )?;
        check_status(weald_buffer_get_bytes(
            buffer.0,
            &mut bytes,
            &mut byte_count,
        ))?;
        Ok(std::slice::from_raw_parts(bytes, byte_count).to_vec())
    }
}

fn load_bytes(bytes: &[u8]) -> Result<OwnedHandle, Error> {
    create_handle(
        |out| unsafe { weald_forest_load_bytes(bytes.as_ptr(), bytes.len(), out) },
        weald_forest_free,
    )
}

#[test]
fn loaded_forest_predicts_training_labels() -> Result<(), Error> {
    let bytes = save_bytes(&train_forest(None)?)?;
    let forest = load_bytes(&bytes)?;
    assert_eq!(predict_label(&forest, [20.0, 6.0])?, "low");
    assert_eq!(predict_label(&forest, [180.0, 5.0])?, "high");
    assert_eq!(load_bytes(&bytes[1..]).err().unwrap().status, ERROR_FILE);
    Ok(())
}

#[test]
fn threads_share_a_forest_and_have_their_own_errors() -> Result<(), Error> {
    let forest = &train_forest(None)?;
    let barrier = &std::sync::Barrier::new(2);
    std::thread::scope(|scope| {
        for (column, name) in ["level", "noise"].into_iter().enumerate() {
            scope.spawn(move || {
                let mut row = [0.0; 2];
                row[column] = f64::INFINITY;
                let result = predict_label(forest, row);
                barrier.wait();
                let error = result.unwrap_err();
                assert_eq!(error.status, ERROR_DATA);
                assert!(error.message.contains(name));
                let details = unsafe { weald_get_last_error_details() };
                assert_eq!((details.row, details.column), (0, column as i64));
                assert_eq!(unsafe { copy_string(details.column_name) }, name);
            });
        }
    });
    Ok(())
}

#[test]
fn callback_cancels_training() {
    extern "C" fn cancel_training(_: usize, _: usize, _: *mut c_void) -> c_int {
        1
    }
    let error = train_forest(Some(cancel_training)).err().unwrap();
    assert_eq!(error.status, ERROR_CANCELLED);
}
